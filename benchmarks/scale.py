"""`casescope predict` on 10,000 and 100,000 real reports of raw text: time and peak memory. On Linux."""

import csv
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.common import parser_with_data, peak_of_command, print_table, tcga

# A shared machine's speed drifts, so the short runs stand on both sides of the long one.
RUNS = (1, 10_000, 100_000, 10_000, 1)


def measure(texts: list[str], count: int, folder: Path) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    table = folder / "reports.csv"
    with table.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["case_id", "text"])
        writer.writerows(enumerate(islice(cycle(texts), count)))
    return peak_of_command("predict", table, "-o", folder / "codes.csv")


def main() -> None:
    texts = [case.reports[0].text for case in tcga(parser_with_data(__doc__).parse_args().data, "reports")]
    with tempfile.TemporaryDirectory() as folder:
        runs = [(count, measure(texts, count, Path(folder))) for count in RUNS]
    results = {
        count: np.mean([result for size, result in runs if size == count], axis=0)
        for count in sorted({*RUNS})
    }
    start_up = results.pop(1)[0]
    rows = (
        [f"{count:,}", f"{seconds - start_up:.1f} s", f"{peak:,.0f} MB"]
        for count, (seconds, peak) in results.items()
    )
    print_table(["Reports", "Time, less start-up", "Peak memory"], rows)


if __name__ == "__main__":
    main()
