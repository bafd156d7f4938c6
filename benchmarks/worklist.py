"""Times the worklist and the workspace on a large made-up cohort: `python -m benchmarks.worklist`."""

import argparse
import gc
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from casescope.cases import Case, Cohort, Report
from casescope.model_info import ModelInfo, Task
from casescope.results import Answer, CaseSummary
from casescope.review.review import Review
from casescope_app.views.worklist import Worklist

TASKS = (
    Task("site", tuple(f"C{number}" for number in range(10, 60))),
    Task("subsite", tuple(f"C{number}.9" for number in range(10, 60))),
    Task("histology", tuple(str(number) for number in range(8000, 8100))),
    Task("laterality", ("left", "right")),
    Task("grade", ("G1", "G2", "G3")),
)
REPORT_CHARACTERS = 2_000
VOCABULARY = "Invasive carcinoma margin lymph node negative tumor grade left right specimen cm of the"
QUERIES: dict[str, dict[str, object]] = {
    "Sort by confidence": {"sort_by": "CONFIDENCE"},
    "Sort by id": {"sort_by": "ID", "descending": True},
    "Sort by code": {"sort_by": "CODE"},
    "Filter by state and confidence": {"state": "Fails a check", "confidence": "Below 70%"},
    "Search ids": {"search": "123", "scope": "Id"},
    "Search codes": {"search": "c50", "scope": "Code"},
    "Search all text, the first time": {"search": "sarcoma"},
    "Search all text again": {"search": "melanoma"},
}


def made_up_review(count: int) -> Review:
    rng = np.random.default_rng(0)
    words = " ".join(rng.choice(VOCABULARY.split(), count + REPORT_CHARACTERS))
    cases = tuple(
        Case(f"case-{number}", (Report("1", words[number : number + REPORT_CHARACTERS]),))
        for number in rng.permutation(count).tolist()
    )
    review = Review(Cohort("made up", cases))
    review.set_model(ModelInfo("made up", "0" * 64, TASKS, "hisan", 8, True, "scaled-dot", False))
    answers = {
        task.name: list(map(Answer, rng.choice(task.labels, count).tolist(), rng.random(count).tolist()))
        for task in TASKS
    }
    review.add_summaries(
        CaseSummary(case.id, 1, {task: each[index] for task, each in answers.items()})
        for index, case in enumerate(cases)
    )
    return review


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def time_worklist(review: Review) -> None:
    worklist = Worklist()
    worklist.resize(310, 700)
    worklist.set_task("site")
    worklist.show()
    actions = {"Index the cases, in the background": partial(worklist.set_review, review)}
    actions |= {name: partial(worklist.restore, settings) for name, settings in QUERIES.items()}
    for name, action in actions.items():
        slices = [milliseconds(action)]
        while worklist.is_busy:
            slices.append(milliseconds(QApplication.processEvents))
        slices.append(milliseconds(worklist.repaint))
        print(f"| {name} | {sum(slices):,.0f} | {max(slices):,.0f} |")


def time_workspace(review: Review, path: Path) -> None:
    print(f"| Create the workspace | {milliseconds(partial(review.save_as, path)):,.0f} | |")
    accepts = [milliseconds(partial(review.accept, index)) for index in range(min(50, len(review.cases)))]
    print(f"| Accept a case and commit (median) | {statistics.median(accepts):,.1f} | |")
    review.close()
    print(f"| Reopen the workspace | {milliseconds(lambda: Review.open(path).close()):,.0f} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    count = parser.parse_args().cases
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    review = made_up_review(count)
    gc.collect()  # Or the first row would pay for building the cohort.
    print(f"| {count:,} cases of {REPORT_CHARACTERS:,} characters | Total, ms | Longest stall, ms |")
    print("|---|---:|---:|")
    time_worklist(review)
    with tempfile.TemporaryDirectory() as folder:
        time_workspace(review, Path(folder, "benchmark.casescope"))
    application.quit()


if __name__ == "__main__":
    main()
