"""The time of each study on 10,000 coded cases, and how well attention ranks a case's reports."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice

from benchmarks.common import machine, parser_with_data, print_table, tcga
from casescope import AttentionRules, CohortStudy, load_model


def seconds(work: Callable[[], object]) -> str:
    started = time.perf_counter()
    work()
    return f"{time.perf_counter() - started:.1f}"


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    args = parser.parse_args()
    model, test = load_model(device="cpu"), tcga(args.data, "cases", "test")
    print(machine(), CohortStudy(model, test).leave_out(), sep="\n\n")

    # The case layer does the same work for a repeated case, so only the test cases need encoding.
    cases = [replace(case, id=str(number)) for number, case in enumerate(islice(cycle(test), args.cases))]
    study = CohortStudy(model, cases)
    blocked = AttentionRules(blocked_cells=frozenset({(-1, 0)}))
    questions: dict[str, Callable[[], object]] = {
        "What if: shuffled": lambda: study.what_if(shuffle=True),
        "What if: mask lifted": lambda: study.what_if(rules=replace(model.info.rules, forward_mask=False)),
        "What if: a cell blocked": lambda: study.what_if(rules=blocked),
        "Head ablation": lambda: study.head_ablation("isolate"),
        "Reports seen": study.reports_seen,
        "Leave one out": study.leave_out,
        "Similar cases": lambda: study.similar(cases[0], "site"),
    }
    print_table(["Study", "Seconds"], ([name, seconds(work)] for name, work in questions.items()))


if __name__ == "__main__":
    main()
