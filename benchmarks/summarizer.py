"""Summarizers and two baselines on TCGA, against lines composed from each report's codes.

python -m benchmarks.summarizer [--data FOLDER] [--split val] [SUMMARIZER ...]
"""

import csv
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import parser_with_data, print_table
from casescope import load_model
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
COLUMNS = ("", "Perplexity", "ROUGE-1", "ROUGE-2", "ROUGE-L", "BLEU", "Exact line", "Right organ")
DETAILS = (
    "",
    "Exact, if called a guess",
    "Exact, if not",
    "No cancer found: biopsies that are not reportable",
    "No cancer found: reportable ones",
    "Median and slowest draft on the CPU, ms",
)


class Comparison:
    def __init__(self, data: Path, split: str) -> None:
        self.codes = CodeBook.load(data / "codes")
        cohort = read_cohort(data / "tcga" / "reports.csv.gz")
        self.cases: list[Case] = [
            case for case in cohort if case.split == split and compose_summary(case.labels, self.codes)
        ]
        with (Path(__file__).parent / "data/biopsies.csv").open(encoding="utf-8", newline="") as stream:
            self.biopsies = [row for row in csv.DictReader(stream) if row["split"] == split]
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

    def summarizer(self, summarizer: Summarizer) -> tuple[list[str], list[str]]:
        """Its row in the table of scores, and in that of mistakes and times."""
        drafts, seconds, probabilities = [], [], []
        exact: dict[bool, list[bool]] = {True: [], False: []}
        for text, reference in zip(self.texts, self.references, strict=True):
            start = time.perf_counter()
            summary = summarizer.summarize(text)
            seconds.append(time.perf_counter() - start)
            drafts.append(summary.lines[0].text if summary.lines else "")
            exact[any("a guess" in each for each in summary.warnings)].append(drafts[-1] == reference)
            probabilities += summarizer.score(text, reference).probabilities.tolist()
        cleared: dict[str, list[bool]] = {"no": [], "yes": []}
        for row in self.biopsies:
            best = [line.text for line in summarizer.summarize(row["text"]).lines[:1]]
            cleared[row["reportable"]].append(best == [NO_CANCER])
        name = ENCODER_TITLES[summarizer.net.settings.encoder].capitalize()
        shares = (f"{sum(each)}/{len(each)}" for each in (*exact.values(), *cleared.values()))
        times = f"{1000 * statistics.median(seconds):.1f}, {1000 * max(seconds):.1f}"
        return self._row(name, drafts, f"{text_perplexity(probabilities):.3f}"), [name, *shares, times]

    def _row(self, name: str, drafts: Sequence[str], perplexity: str = "-") -> list[str]:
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
        ]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("summarizers", type=Path, nargs="*", default=[DEFAULT_SUMMARIZER])
    parser.add_argument("--split", choices=("val", "test"), default="test")
    args = parser.parse_args()

    comparison = Comparison(args.data, args.split)
    print(f"{len(comparison.cases)} {args.split} reports. The references are codes put into words.")
    scores, details = zip(
        *(comparison.summarizer(load_summarizer(path, "cpu")) for path in args.summarizers), strict=True
    )
    print_table(COLUMNS, [comparison.first_words(), comparison.template(), *scores])
    print_table(DETAILS, details)


if __name__ == "__main__":
    main()
