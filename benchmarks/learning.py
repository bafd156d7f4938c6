"""What the default model learns from labelled TCGA cases, what it loses elsewhere, and its time."""

import time
from collections.abc import Sequence
from random import Random

from benchmarks.common import parser_with_data, print_table
from benchmarks.default_model import coded, right
from casescope import Case, Predictor, Report
from casescope.checkpoints.load import open_model
from casescope.devices.choosing import choose_device
from casescope.learning.learn import learn
from casescope.learning.lessons import Lessons
from casescope.progress import finish
from casescope.scoring.engine import Engine
from casescope_resources import DEFAULT_MODEL
from scripts.default_model.development import development_sets
from scripts.default_model.tcga import read_patients
from scripts.default_model.terms import Terms


def accuracies(engine: Engine, sets: dict[str, Sequence[Case]]) -> dict[tuple[str, str], float]:
    results = {name: coded(Predictor(engine), cases) for name, cases in sets.items()}
    hits = {(name, task.name): right(results[name], task.name) for name in sets for task in engine.info.tasks}
    return {key: 100 * sum(each) / len(each) for key, each in hits.items() if each}


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--cases", type=int, nargs="+", default=[300, 1000])
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    tcga = [
        Case(each.id, (Report("1", each.text, labels=each.recorded),), each.split)
        for each in read_patients(args.data)
    ]
    sets: dict[str, Sequence[Case]] = {
        "tcga": tcga,
        **development_sets(args.data, Terms(args.data / "codes")),
    }
    sets = {name: [case for case in cases if case.split == "test"] for name, cases in sets.items()}
    model, device, rows = open_model(DEFAULT_MODEL), choose_device("auto"), []
    before, unseen = accuracies(Engine(model, device), sets), [case for case in tcga if case.split == "val"]
    for count in args.cases:
        for draw in range(args.draws):
            lessons = Lessons.of_cases(Random(draw).sample(unseen, min(count, len(unseen))))
            start = time.perf_counter()
            learned = finish(learn(Engine(model, device), lessons))
            seconds, after = (
                time.perf_counter() - start,
                accuracies(Engine(learned.model or model, device), sets),
            )
            moved = [
                f"{' '.join(key)} {after[key] - old:+.1f}" for key, old in before.items() if after[key] != old
            ]
            rows.append([len(lessons.members), f"{seconds:.1f}", ", ".join(moved)])
    print_table(["Cases", "Seconds", "Change on the test splits, in points"], rows)


if __name__ == "__main__":
    main()
