"""`casescope predict` on 10,000 and 100,000 real reports of raw text: time and peak memory. On Linux."""

import csv
import os
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.common import parser_with_data, print_table, tcga

PREDICT = "import sys; from casescope_app.cli import main; sys.exit(main(['predict', *sys.argv[1:]]))"
# A shared machine's speed drifts, so the short runs stand on both sides of the long one.
RUNS = (*[1, 10_000] * 3, 100_000, *[10_000, 1] * 3)


def measure(texts: list[str], count: int, folder: Path) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    table = folder / "reports.csv"
    with table.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["case_id", "text"])
        writer.writerows(enumerate(islice(cycle(texts), count)))
    started = time.perf_counter()
    command = [sys.executable, "-c", PREDICT, str(table), "-o", str(folder / "codes.csv")]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise SystemExit("predict failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1000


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
