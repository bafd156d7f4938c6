"""Speed of the text metrics beside sacrebleu and rouge-score, and how quickly the tab answers a key.

The texts are seeded draws from a Zipf vocabulary; a candidate is its reference with a third of it changed.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QEventLoop, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.significance import PairedTest

from casescope.limits import MAX_METRIC_WORDS
from casescope.metrics.corpus import score_corpus
from casescope.metrics.pair import score_pair
from casescope.metrics.settings import ScoreSettings
from casescope_app.jobs import Jobs
from casescope_app.views.text_metrics import TextMetricsView

T = TypeVar("T")
Row = tuple[str, str, str]

_RANDOM = random.Random(0)
_WORDS = ["".join(_RANDOM.choices("etaoinshrdlucm", k=_RANDOM.randint(2, 9))) for _ in range(20_000)]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_WORDS_IN_A_SENTENCE = 20


def _draw(words: int) -> list[str]:
    return _RANDOM.choices(_WORDS, cum_weights=_WEIGHTS, k=words)


def _changed(words: list[str]) -> list[str]:
    return [
        word if _RANDOM.random() < 2 / 3 else other
        for word, other in zip(words, _draw(len(words)), strict=True)
    ]


def make_pair(words: int, between_sentences: str = "\n") -> tuple[str, str]:
    reference = _draw(words)
    candidate = _changed(reference)

    def prose(text: list[str]) -> str:
        starts = range(0, words, _WORDS_IN_A_SENTENCE)
        return between_sentences.join(" ".join(text[at : at + _WORDS_IN_A_SENTENCE]) + "." for at in starts)

    return prose(candidate), prose(reference)


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def beside_peer(what: str, peer: str, ours: float, theirs: float, difference: float) -> Row:
    if difference > 1e-9:
        raise SystemExit(f"{what}: the scores differ from {peer}'s by {difference}")
    return (
        what,
        f"{ours * 1000:.0f} ms",
        f"{peer}: {theirs * 1000:.0f} ms ({theirs / ours:.1f} times as long)",
    )


def long_pair() -> Row:
    candidate, reference = make_pair(5000)
    ours, scores = timed(lambda: score_pair(candidate, reference, ScoreSettings(rouge_tokenize="ascii")))
    theirs, expected = timed(lambda: RougeScorer(list(scores.rouge)).score(reference, candidate))
    difference = max(abs(score.f - expected[name].fmeasure) for name, score in scores.rouge.items())
    return beside_peer("5,000-word pair, all scores", "rouge-score", ours, theirs, difference)


def corpus() -> Row:
    candidates, references = (text.split("\n") for text in make_pair(5000 * _WORDS_IN_A_SENTENCE))
    ours, bleu = timed(lambda: score_corpus(candidates, references).bleu)
    theirs, expected = timed(lambda: BLEU().corpus_score(candidates, [references]))
    return beside_peer(
        "Corpus BLEU, 5,000 segments", "sacrebleu", ours, theirs, abs(bleu.score - expected.score)
    )


def two_systems(segments: int) -> tuple[list[str], list[str], list[str]]:
    """Two systems that are equally good, and their references."""
    references = [" ".join(_draw(_RANDOM.randint(5, 35))) for _ in range(segments)]
    first, second = ([" ".join(_changed(line.split())) for line in references] for _ in range(2))
    return first, second, references


def paired_test() -> Row:
    first, second, references = two_systems(2000)
    ours, scores = timed(lambda: score_corpus(first, references, versus=second))
    metrics = {"bleu": BLEU(), "chrf": CHRF()}
    theirs, (_, expected) = timed(
        lambda: PairedTest([("a", first), ("b", second)], metrics, [references], "bs")()
    )
    assert scores.versus
    difference = max(
        abs(scores.versus.p_values[name] - expected[title][1].p_value)  # type: ignore[union-attr,operator]
        for name, title in (("bleu", "BLEU"), ("chrf", "chrF2"))
    )
    what = "Paired bootstrap, 2,000 segments: all metrics, against the peer's BLEU and chrF"
    return beside_peer(what, "sacrebleu", ours, theirs, difference)


def false_alarms(segments: int, trials: int = 500) -> Row:
    p_values = []
    for _ in range(trials):
        first, second, references = two_systems(segments)
        if versus := score_corpus(first, references, versus=second, resamples=200).versus:
            p_values.append(versus.p_values["chrf"])
    rates = (f"under {level}: {sum(p < level for p in p_values) / trials:.0%}" for level in (0.05, 0.025))
    return f"Two equally good systems, {segments} segments: chrF's p", ", ".join(rates), ""


def command() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "candidate.txt"), Path(folder, "reference.txt")]
        for path, text in zip(paths, make_pair(300), strict=True):
            path.write_text(text)
        line: list[str | Path] = [sys.executable, Path(__file__).parents[1] / "main.py", "score", *paths]
        times = [timed(lambda: subprocess.run(line, check=True, capture_output=True))[0] for _ in range(5)]
    return "`casescope score` on 300 words, start to exit", f"{statistics.median(times) * 1000:.0f} ms", ""


def window() -> Iterator[Row]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    view = TextMetricsView()
    view.resize(1050, 640)
    view.show()

    def press() -> None:
        QTest.keyClick(view.pair.panes.candidate, Qt.Key.Key_E)
        application.processEvents()

    def settle() -> None:
        while Jobs(view.pair).is_busy():
            application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        application.processEvents()

    def load(words: int, between_sentences: str) -> None:
        candidate, reference = make_pair(words, between_sentences)
        view.set_texts(candidate, [reference])

    load(300, " ")
    settle()
    updates = [timed(press)[0] + timed(settle)[0] for _ in range(30)]
    yield "300-word pair, key to painted scores and highlights", _spread(updates), ""

    for shape, between_sentences in (("one paragraph", " "), ("a sentence a line", "\n")):
        load(MAX_METRIC_WORDS, between_sentences)
        keys = []
        for _ in range(6):
            # Pauses of many lengths, so that keys arrive in every early step of the scoring.
            due = time.perf_counter() + _RANDOM.uniform(0.1, 1.2)
            while time.perf_counter() < due:
                application.processEvents()
                time.sleep(0.005)
            press()
            keys.append(time.perf_counter() - due)
        yield f"100,000 words a side, {shape}: key to painted letter", _spread(keys), ""
    yield "100,000 words a side, a sentence a line: all scores", f"{timed(settle)[0]:.1f} s", ""
    Jobs(view).stop()


def _spread(seconds: list[float]) -> str:
    return f"median {statistics.median(seconds) * 1000:.0f} ms, worst {max(seconds) * 1000:.0f} ms"


def main() -> None:
    print("| Work | CaseScope | Peer |\n|---|---|---|")
    for row in (long_pair(), corpus(), paired_test(), command(), *window(), *map(false_alarms, (5, 30, 100))):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
