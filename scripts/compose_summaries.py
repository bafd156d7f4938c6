"""The default summarizer's training table: TCGA's reports and composed ones, each with its codes in words."""

import argparse
import csv
from pathlib import Path
from random import Random

from casescope.oncology.codes import CodeBook
from casescope.output import replacing_text
from scripts.default_model.cases import Composer
from scripts.default_model.phrasebook import Phrasebook
from scripts.default_model.tcga import read_patients
from scripts.default_model.terms import Terms
from scripts.summary_template import compose_summary

_COMPOSED_CASES = 40_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of tcga/, everyday/ and codes/")
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    codes = CodeBook.load(args.data / "codes")
    terms = Terms(args.data / "codes")
    patients = read_patients(args.data)
    phrases = Phrasebook(args.data, terms, (each.text for each in patients if each.split == "train"))
    rows = [(each.id, each.split, each.text, compose_summary(each.recorded, codes)) for each in patients]
    for case in Composer(terms, phrases, Random(0)).cases(_COMPOSED_CASES):
        rows.append((case.id, "train", case.reports[0].text, compose_summary(case.reports[0].labels, codes)))
    with replacing_text(args.output) as stream:
        csv.writer(stream).writerows([("case_id", "split", "text", "summary"), *rows])


if __name__ == "__main__":
    main()
