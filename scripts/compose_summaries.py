"""Add a `summary` column, composed from each row's codes, to a table of labelled reports.

python scripts/compose_summaries.py REPORTS.csv.gz CODES_FOLDER OUTPUT.csv
"""

import argparse
import csv
import gzip
from pathlib import Path

from casescope.errors import CaseScopeError
from casescope.limits import MAX_REPORT_CHARACTERS
from casescope.oncology.codes import CodeBook
from casescope.output import replacing_text
from casescope.summaries.template import compose_summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="CSV with histology, site, subsite and laterality")
    parser.add_argument("codes", type=Path, help="the folder of SEER's lookup files")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    csv.field_size_limit(MAX_REPORT_CHARACTERS)
    opener = gzip.open if args.reports.suffix == ".gz" else open
    try:
        codes = CodeBook.load(args.codes)
        with opener(args.reports, "rt", encoding="utf-8", newline="") as source:
            reader = csv.DictReader(source)
            with replacing_text(args.output) as target:
                writer = csv.DictWriter(target, [*(reader.fieldnames or ()), "summary"])
                writer.writeheader()
                writer.writerows({**row, "summary": compose_summary(row, codes)} for row in reader)
    except (CaseScopeError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
