"""How long the plots take to refill and paint, on seeded synthetic data: `python -m benchmarks.plots`."""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication, QWidget

from benchmarks.made_up import add_answers, new_workspace
from casescope.results import Prediction
from casescope.workspace.review import Review
from casescope_app.jobs import Jobs
from casescope_app.views.attention import AttentionView
from casescope_app.views.cohort import CohortView
from casescope_app.widgets.shaded_text import ShadedText

Row = tuple[str, list[float]]

REPEATS = 20
HEADS = 8
COHORT = 100_000


def _show(widget: QWidget) -> None:
    widget.resize(1050, 640)
    widget.show()
    QApplication.processEvents()


def _timed(step: Callable[[int], object], repeats: int = REPEATS) -> list[float]:
    """The seconds that each repeat takes, painting included."""
    seconds = []
    for repeat in range(repeats):
        start = time.perf_counter()
        step(repeat)
        QApplication.processEvents()
        seconds.append(time.perf_counter() - start)
    return seconds


def _attention(reports: int) -> Iterator[Row]:
    weights = np.tril(np.random.default_rng(0).exponential(size=(HEADS, reports, reports))).astype(np.float32)
    weights /= weights.sum(axis=2, keepdims=True)
    prediction = Prediction("case", ({},) * reports, ("",) * reports, {}, weights, weights, forward_mask=True)
    labels = [f"{number + 1} addendum" for number in range(reports)]
    view = AttentionView()
    _show(view)
    yield (
        f"Attention tab, {reports} reports: new case",
        _timed(lambda _: view.set_prediction(prediction, labels)),
    )
    yield (
        f"Attention tab, {reports} reports: other head",
        _timed(lambda repeat: view.set_head(repeat % HEADS)),
    )
    view.close()


def _text(name: str, separator: str) -> Iterator[Row]:
    text = separator.join(["invasive lobular carcinoma of the left breast with free margins"] * 3_000)
    spans = np.array([word.span() for word in re.finditer(r"\w+", text)])
    scores = np.random.default_rng(0).normal(size=len(spans))
    view = ShadedText()
    _show(view)

    def refill(repeat: int) -> None:
        view.set_text(f"{text} {repeat}")
        view.set_shading(spans, scores, limit=3)

    yield f"30,000 shaded words, {name}: drawn", _timed(refill)
    yield (
        f"30,000 shaded words, {name}: scrolled",
        _timed(lambda step: view.verticalScrollBar().setValue(3 * step)),
    )
    view.close()


def _cohort() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(new_workspace(Path(folder, "cohort.casescope"), COHORT, 100)) as review,
    ):
        add_answers(review)
        yield from _scoring(review)


def _scoring(review: Review) -> Iterator[Row]:
    view = CohortView()
    view.set_task("histology")
    _show(view)
    pauses = []

    def score(_: int) -> None:
        view.set_workspace(review)
        while Jobs(view).is_busy():
            start = time.perf_counter()
            time.sleep(0.005)
            QApplication.processEvents()
            pauses.append(time.perf_counter() - start)

    yield f"Cohort tab, {COHORT:,} cases: scored", _timed(score, repeats=4)
    yield f"Cohort tab, {COHORT:,} cases: pause between events meanwhile", pauses
    Jobs(view).stop()


def main() -> None:
    application = QApplication([])
    application.setStyle("Fusion")
    print("| Step | Median, ms | 95th percentile, ms |\n|---|---|---|")
    for rows in (
        _attention(5),
        _attention(500),
        _text("in lines", "\n"),
        _text("one paragraph", " "),
        _cohort(),
    ):
        for name, seconds in rows:
            median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
            print(f"| {name} | {median:.0f} | {slow:.0f} |")


if __name__ == "__main__":
    main()
