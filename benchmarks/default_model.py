"""The default model's scores on text that its training never saw, and how often it gives a second opinion."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.common import parser_with_data, print_table
from casescope import Case, Predictor, Report
from casescope.checkpoints.load import open_model
from casescope.devices.choosing import choose_device
from casescope.oncology.codes import CodeBook
from casescope.pipeline.scorer import Stages
from casescope.results import Prediction
from casescope.scoring.engine import Engine
from casescope_resources import DEFAULT_MODEL
from scripts.default_model.coding import STAGING_TASKS, Labels
from scripts.default_model.development import development_sets
from scripts.default_model.tcga import RECORDED_TASKS, Patient, read_patients
from scripts.default_model.terms import Terms

SURE = 0.9
Coded = list[tuple[Labels, Prediction]]


def coded(predictor: Predictor, cases: Sequence[Case]) -> Coded:
    return list(zip((case.labels for case in cases), predictor.predict_all(cases), strict=True))


def share(hits: list[bool]) -> str:
    return f"{sum(hits) / len(hits):.3f} ({len(hits):,})" if hits else ""


def right(results: Coded, task: str, only: str | None = None) -> list[bool]:
    """By the best label, flagged or not."""
    return [
        prediction.answers[-1][task].guess == labels[task]
        for labels, prediction in results
        if task in labels and task in prediction.logits and only in (None, labels[task])
    ]


def errors(labels: Labels, prediction: Prediction) -> tuple[bool, bool]:
    """Whether any task is wrong; and whether one is wrong, sure and unflagged."""
    answers = prediction.answers[-1]
    wrong = [answer for task, answer in answers.items() if labels.get(task, answer.guess) != answer.guess]
    return bool(wrong), any(answer.probability >= SURE and not answer.flag for answer in wrong)


def development_row(name: str, results: Coded) -> list[object]:
    wrong, sure = zip(*(errors(*each) for each in results), strict=True)
    return [
        *(
            name,
            len(results),
            share(right(results, "reportable", "yes")),
            share(right(results, "reportable", "no")),
        ),
        *(share(right(results, task)) for task in ("subsite", "histology", "behavior")),
        *(wrong.count(False), sum(sure)),
    ]


def tcga_results(predictor: Predictor, patients: list[Patient], labels: Callable[[Patient], Labels]) -> Coded:
    return coded(
        predictor, [Case(each.id, (Report("1", each.text, labels=labels(each)),)) for each in patients]
    )


def tcga_rows(predictor: Predictor, patients: list[Patient]) -> Iterator[list[object]]:
    recorded = tcga_results(predictor, patients, lambda patient: patient.recorded)
    by_text = [
        (patient.coded(), prediction) for patient, (_, prediction) in zip(patients, recorded, strict=True)
    ]
    parts = [
        Case(
            each.id, tuple(Report(str(at), text, labels=each.recorded) for at, text in enumerate(each.parts))
        )
        for each in patients
    ]
    in_parts = coded(predictor, parts)
    for task in (*RECORDED_TASKS, "reportable", *STAGING_TASKS):
        if task in recorded[0][1].logits:
            flagged = [bool(each.answers[-1][task].flag) for labels, each in recorded if task in labels]
            yield [task, *(share(right(each, task)) for each in (recorded, by_text, in_parts)), sum(flagged)]


def opinion_row(name: str, results: Coded) -> list[object]:
    """Histology's and subsite's together, over the answers that have a label."""
    given: dict[bool, list[bool]] = {True: [], False: []}
    for labels, prediction in results:
        doubted = {opinion.task for opinion in prediction.second_opinions[-1]}
        tasks = [task for task in ("histology", "subsite") if task in labels]
        if tasks:
            given[all(prediction.answers[-1][task].guess == labels[task] for task in tasks)].append(
                bool(doubted)
            )
    return [name, share(given[True]), share(given[False])]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--model", type=Path, default=DEFAULT_MODEL)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    model, device = open_model(args.model), choose_device(args.device)
    predictor = Predictor(Engine(model, device))
    sets = {
        name: coded(predictor, [case for case in cases if case.split == args.split])
        for name, cases in development_sets(args.data, Terms(args.data / "codes")).items()
    }
    header = [
        "Set",
        "Cases",
        "Found",
        "Cleared",
        "Subsite",
        "Histology",
        "Behavior",
        "All right",
        "Sure and wrong",
    ]
    print_table(header, (development_row(*each) for each in sets.items()))

    patients = read_patients(args.data)
    header = ["Task", "TCGA's labels", "Coded from the text", "In parts", "Withheld"]
    print_table(header, tcga_rows(predictor, [each for each in patients if each.split == args.split]))

    validation = [each for each in patients if each.split == "val"]
    with_lists = Predictor(Engine(model, device), Stages(codes=CodeBook.load(args.data / "codes")))
    rows = [
        opinion_row("TCGA val", tcga_results(predictor, validation, lambda patient: patient.recorded)),
        opinion_row(
            "The same, lists loaded", tcga_results(with_lists, validation, lambda patient: patient.recorded)
        ),
        opinion_row("Development sets", [each for results in sets.values() for each in results]),
    ]
    print_table(["Second opinions", "On right answers", "On wrong ones"], rows)


if __name__ == "__main__":
    main()
