"""Times a workspace and its worklist on a made-up cohort: `python -m benchmarks.worklist`. On Linux."""

import argparse
import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QApplication

from benchmarks.common import peak_of_command
from benchmarks.made_up import add_answers, new_workspace
from casescope.workspace.review import Review
from casescope_app.jobs import Jobs
from casescope_app.views.worklist.worklist import Worklist

QUERIES: dict[str, dict[str, object]] = {
    "Sort by confidence": {"order": "Least confident first"},
    "Sort by id": {"order": "Case id"},
    "Sort by diagnosis": {"order": "Diagnosis"},
    "Filter by state and confidence": {"state": "Fails a check", "confidence": "Below 70%"},
    "Search ids": {"search": "123", "scope": "Id"},
    "Search codes": {"search": "c50", "scope": "Code"},
    "Search everything for a rare word": {"search": "word5000x"},
    "Search everything for a word of one report in ten": {"search": "word50x"},
    "Search everything for a word of most reports": {"search": "carcinoma"},
    "Search everything for a phrase of common words": {"search": '"invasive carcinoma"'},
}


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def build(path: Path, count: int, characters: int) -> None:
    start = time.perf_counter()
    with closing(new_workspace(path, count, characters)) as review:
        stored = time.perf_counter()
        add_answers(review)
    print(f"| Store the reports | {1000 * (stored - start):,.0f} | |")
    print(f"| Store the answers | {1000 * (time.perf_counter() - stored):,.0f} | |", flush=True)


def time_until_drawn(worklist: Worklist, name: str, action: Callable[[], object]) -> None:
    start, stalls = time.perf_counter(), [milliseconds(action)]
    while Jobs(worklist).is_busy():
        time.sleep(0.001)
        stalls.append(milliseconds(QApplication.processEvents))
    stalls.append(milliseconds(worklist.repaint))
    print(f"| {name} | {1000 * (time.perf_counter() - start):,.0f} | {max(stalls):,.0f} |")


def time_review(path: Path) -> None:
    worklist = Worklist()
    worklist.resize(310, 700)
    worklist.set_task("site")
    worklist.show()
    start = time.perf_counter()
    with closing(Review.open(path)) as review:
        print(f"| Reopen the workspace | {1000 * (time.perf_counter() - start):,.0f} | |")
        time_until_drawn(worklist, "List the cases", partial(worklist.set_review, review))
        for name, settings in QUERIES.items():
            time_until_drawn(worklist, name, partial(worklist.restore, settings))
        undecided = sorted(set(review.indices()[:10_000].tolist()) - set(review.decisions))
        accepts = [milliseconds(partial(review.accept, index)) for index in undecided[:50]]
        print(f"| The first decision | {accepts[0]:,.1f} | |")
        print(f"| Median and slowest of 50 | {statistics.median(accepts):,.1f} | {max(accepts):,.1f} |")
        Jobs(worklist).stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1_000_000)
    parser.add_argument("--characters", type=int, default=600, help="of a report")
    parser.add_argument("--workspace", type=Path, help="keep the workspace here, and use it if it exists")
    args = parser.parse_args()
    print(f"| {args.cases:,} reports of {args.characters:,} characters | Total, ms | Longest stall, ms |")
    print("|---|---:|---:|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = args.workspace or Path(folder, "benchmark.casescope")
        if not path.exists():  # In another process, whose memory does not count.
            builder = multiprocessing.Process(target=build, args=(path, args.cases, args.characters))
            builder.start()
            builder.join()
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        application = QApplication([])
        time_review(path)
        application.quit()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(
            f"\nThe file has {path.stat().st_size / 1e6:,.0f} MB. Reviewing took {peak:,.0f} MB at its peak."
        )
        seconds, peak = peak_of_command("export", path, "-o", Path(folder, "cases.csv"))
        print(f"`export` took {seconds:.1f} s and {peak:,.0f} MB.")


if __name__ == "__main__":
    main()
