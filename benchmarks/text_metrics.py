"""`casescope score` and `score_corpus` beside sacrebleu and rouge-score, on the same metrics and values.

The texts are seeded draws from a Zipf vocabulary; a candidate is its reference with a third of it changed.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from benchmarks.common import print_table, seconds_of_command
from casescope import score_corpus

_RANDOM = random.Random(0)
_WORDS = ["".join(_RANDOM.choices("etaoinshrdlucm", k=_RANDOM.randint(2, 9))) for _ in range(20_000)]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_ROUGES = ["rouge1", "rouge2", "rouge3", "rouge4", "rougeL", "rougeLsum"]
Timed = tuple[float, dict[str, float]]
"""The seconds taken, and each metric's score."""


def make_corpus(segments: int, systems: int = 1) -> list[list[str]]:
    """Equally good systems, then their references. A segment has 5 to 35 words."""
    draw = partial(_RANDOM.choices, _WORDS, cum_weights=_WEIGHTS)
    references = [draw(k=_RANDOM.randint(5, 35)) for _ in range(segments)]
    changed = [
        [[word if _RANDOM.random() < 2 / 3 else draw()[0] for word in words] for words in references]
        for _ in range(systems)
    ]
    return [[" ".join(words) + "." for words in side] for side in (*changed, references)]


def peers(candidates: Sequence[str], references: Sequence[str]) -> Timed:
    start, scorer = time.perf_counter(), RougeScorer(_ROUGES)
    rouges = list(map(scorer.score, references, candidates))
    scores = {name: statistics.fmean(each[name].fmeasure for each in rouges) for name in _ROUGES}
    for name, metric in (("bleu", BLEU()), ("chrf", CHRF())):
        scores[name] = metric.corpus_score(candidates, [references]).score
    return time.perf_counter() - start, scores


def function(candidates: Sequence[str], references: Sequence[str]) -> Timed:
    start = time.perf_counter()
    scores = score_corpus(candidates, references).by_metric
    return time.perf_counter() - start, scores


def command(candidates: Sequence[str], references: Sequence[str]) -> Timed:
    """Less its start-up, which is the time that it takes for one segment."""
    with tempfile.TemporaryDirectory() as folder:
        *paths, output = (Path(folder, name) for name in ("candidate.txt", "reference.txt", "scores.json"))
        seconds = []
        for count in (1, len(candidates)):
            for path, lines in zip(paths, (candidates, references), strict=True):
                path.write_text("\n".join(lines[:count]))
            seconds.append(seconds_of_command("score", *paths, "--lines", "--json", "-o", output))
        scores = {
            name: each.get("score", each.get("f")) for name, each in json.loads(output.read_text()).items()
        }
    return seconds[1] - seconds[0], scores


def speed(segments: int, runs: int) -> list[str]:
    ways: list[Callable[..., Timed]] = [peers, command, function]
    seconds: list[list[float]] = []
    # Each run has new texts, since sacrebleu remembers those that it has tokenized.
    for corpus in (make_corpus(segments) for _ in range(runs)):
        times, (expected, *ours) = zip(*(way(*corpus) for way in ways), strict=True)
        if any(abs(scores[name] - value) > 1e-9 for scores in ours for name, value in expected.items()):
            raise SystemExit(f"The scores differ from the peers': {ours} against {expected}")
        seconds.append(list(times))
    theirs, *own = map(statistics.median, zip(*seconds, strict=True))
    return [f"{segments:,}", f"{theirs:.2f} s", *(f"{each:.2f} s: {theirs / each:.1f}x" for each in own)]


def false_alarms(trials: int = 500) -> Iterator[list[str]]:
    for segments in (5, 30, 100):
        p_values = []
        for first, second, references in (make_corpus(segments, 2) for _ in range(trials)):
            if versus := score_corpus(first, references, versus=second).versus:
                p_values.append(versus.p_values["chrf"])
        yield [
            str(segments),
            *(f"{sum(p < level for p in p_values) / trials:.0%}" for level in (0.05, 0.025)),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segments", type=int, nargs="+", default=[500, 5000, 50_000])
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    parser.add_argument("--false-alarms", action="store_true", help="instead, test equally good systems")
    args = parser.parse_args()
    if args.false_alarms:
        print_table(("Segments", "chrF's p under 0.05", "Under 0.025"), false_alarms())
    else:
        header = "Segments", "sacrebleu and rouge-score", "`casescope score`", "`score_corpus`"
        print_table(header, (speed(segments, args.runs) for segments in args.segments))


if __name__ == "__main__":
    main()
