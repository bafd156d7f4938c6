"""Summarizers and two baselines on TCGA, against lines composed from each report's codes.

python -m benchmarks.summarizer [--data FOLDER] [--split val] [SUMMARIZER ...]
"""

import argparse
import os
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from casescope.api.models import load_model
from casescope.cases import Case
from casescope.metrics.corpus import score_corpus
from casescope.metrics.perplexity import text_perplexity
from casescope.oncology.codes import CodeBook
from casescope.readers.read import read_cohort
from casescope.summaries.file import load_summarizer
from casescope.summaries.settings import ENCODER_TITLES
from casescope.summaries.summarizer import Summarizer
from casescope_resources import DEFAULT_MODEL, DEFAULT_SUMMARIZER
from scripts.summary_template import NO_CANCER, compose_summary

ORGANS = {"C50": "breast", "C34": "lung", "C64": "kidney", "C61": "prostate", "C73": "thyroid"}
COLUMNS = ("", "Perplexity", "ROUGE-1", "ROUGE-2", "ROUGE-L", "BLEU", "Exact line", "Right organ", "Benign")


class Comparison:
    def __init__(self, data: Path, split: str) -> None:
        self.codes = CodeBook.load(data / "codes")
        cohort = read_cohort(data / "tcga" / "reports.csv.gz")
        self.cases: list[Case] = [
            case for case in cohort if case.split == split and compose_summary(case.labels, self.codes)
        ]
        biopsies = read_cohort(Path(__file__).parent / "data/biopsies.csv")
        self.benign = [
            case.reports[0].text
            for case in biopsies
            if case.split == split and case.labels["reportable"] == "no"
        ]
        self.texts = [case.reports[0].text for case in self.cases]
        self.references = [compose_summary(case.labels, self.codes) for case in self.cases]

    def first_words(self) -> list[str]:
        count = round(statistics.mean(len(line.split()) for line in self.references))
        drafts = [" ".join(text.lower().split()[:count]) for text in self.texts]
        return self._row(f"Baseline: the report's first {count} words", drafts)

    def template(self) -> list[str]:
        predictor = load_model(DEFAULT_MODEL)
        answers = (prediction.answers[-1] for prediction in predictor.predict_all(self.cases))
        codes = ({task: answer.label for task, answer in each.items() if not answer.flag} for each in answers)
        drafts = [compose_summary(labels, self.codes) for labels in codes]
        return self._row("Baseline: the default model's codes, through the template", drafts)

    def summarizer(self, summarizer: Summarizer) -> tuple[list[str], list[float]]:
        """The table's row, and the seconds that each draft took."""
        drafts, seconds, probabilities = [], [], []
        for text, reference in zip(self.texts, self.references, strict=True):
            start = time.perf_counter()
            lines = summarizer.summarize(text).lines
            seconds.append(time.perf_counter() - start)
            drafts.append(lines[0].text if lines else "")
            probabilities += summarizer.score(text, reference).probabilities.tolist()
        name = ENCODER_TITLES[summarizer.net.settings.encoder].capitalize()
        cleared = [summarizer.summarize(text).lines[0].text == NO_CANCER for text in self.benign]
        benign = f"{sum(cleared)}/{len(cleared)}"
        return self._row(name, drafts, f"{text_perplexity(probabilities):.3f}", benign), seconds

    def _row(self, name: str, drafts: Sequence[str], perplexity: str = "-", cleared: str = "-") -> list[str]:
        scores = score_corpus(drafts, self.references)
        exact = [draft == reference for draft, reference in zip(drafts, self.references, strict=True)]
        organs = [
            ORGANS[site] in draft
            for case, draft in zip(self.cases, drafts, strict=True)
            if (site := case.labels["site"]) in ORGANS
        ]
        return [
            name,
            perplexity,
            *(f"{scores.rouge[kind].f:.3f}" for kind in ("rouge1", "rouge2", "rougeL")),
            f"{scores.bleu.score:.1f}",
            f"{sum(exact) / len(exact):.1%}",
            f"{sum(organs) / len(organs):.1%} ({sum(organs)}/{len(organs)})",
            cleared,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("summarizers", type=Path, nargs="*", default=[DEFAULT_SUMMARIZER])
    data = os.environ.get("CASESCOPE_TEST_DATA")
    parser.add_argument("--data", type=Path, default=data, required=not data, help="holds tcga/ and codes/")
    parser.add_argument("--split", choices=("val", "test"), default="test")
    args = parser.parse_args()

    comparison = Comparison(args.data, args.split)
    print(f"{len(comparison.cases)} {args.split} reports. The references are codes put into words.\n")
    for cells in (COLUMNS, ["---"] * len(COLUMNS), comparison.first_words(), comparison.template()):
        print(f"| {' | '.join(cells)} |")
    timings = []
    for path in args.summarizers:
        row, seconds = comparison.summarizer(load_summarizer(path, "cpu"))
        print(f"| {' | '.join(row)} |", flush=True)
        timings.append(f"| {row[0]} | {1000 * statistics.median(seconds):.1f} | {1000 * max(seconds):.1f} |")
    print("\n| One draft on the CPU | Median, ms | Slowest, ms |\n| --- | --- | --- |", *timings, sep="\n")


if __name__ == "__main__":
    main()
