"""Compose the training cases, train on them and on TCGA's reports, and write the default model."""

import argparse
import json
from pathlib import Path
from random import Random

from casescope.cases import Case, Cohort, Report
from casescope.checkpoints.model_file import write_model
from casescope.devices.choosing import choose_device
from casescope.limits import MAX_REPORT_CHARACTERS
from casescope.oncology.codes import CodeBook
from casescope.training.settings import TrainingSettings
from casescope.training.train import Recipe, train
from casescope_app.cli.terminal import progress_bar
from casescope_resources import DEFAULT_MODEL
from scripts.default_model.cases import Composer
from scripts.default_model.coding import NOT_STATED, OTHER_TYPE, TASKS
from scripts.default_model.development import development_sets
from scripts.default_model.phrasebook import Phrasebook
from scripts.default_model.tcga import read_patients, training_cases
from scripts.default_model.terms import Terms

COMPOSED_CASES, COPIES_OF_TCGA = 180_000, 7
SETTINGS = TrainingSettings(
    tokenizer="sections",
    vocabulary=32_000,
    min_cases=4,
    word_size=96,
    max_words=MAX_REPORT_CHARACTERS,
    windows=(1, 2, 4, 7),
    filters=256,
    head_size=64,
    share_name_words=True,
    epochs=4,
    batch_cases=96,
    dropout=0.14,
    word_dropout=0.03,
    adversarial=2.5,
)


def training_cohort(data: Path, terms: Terms, composed: int, copies: int) -> Cohort:
    random, patients = Random(0), read_patients(data)
    training = [patient for patient in patients if patient.split == "train"]
    phrases = Phrasebook(data, terms, (patient.text for patient in training))
    cases = list(Composer(terms, phrases, random).cases(composed))
    cases += [case for patient in training for case in training_cases(patient, copies, random)]
    cases += [
        Case(patient.id, (Report("1", patient.text, labels=patient.for_training()),), "val")
        for patient in patients
        if patient.split == "val"
    ]
    for name, held_out in development_sets(data, terms).items():
        # GTEx's many easy notes would drown the rest in calibration.
        cases += [case for case in held_out if case.split == "val"][: 100 if name == "gtex" else None]
    return Cohort("TCGA's reports and composed ones", tuple(cases))


def recipe(data: Path, terms: Terms, settings: TrainingSettings) -> Recipe:
    card = json.loads((Path(__file__).parent / "card.json").read_text(encoding="utf-8"))
    card["label_names"]["histology"] = terms.histology_names() | card["label_names"]["histology"]
    codes = CodeBook.load(data / "codes")
    return Recipe(settings=settings, tasks=TASKS, withhold=(NOT_STATED, OTHER_TYPE), codes=codes, **card)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of tcga/, everyday/ and codes/")
    parser.add_argument("--device", default="auto")
    parser.add_argument("-o", "--output", type=Path, default=DEFAULT_MODEL)
    args = parser.parse_args()
    terms = Terms(args.data / "codes")
    cohort = training_cohort(args.data, terms, COMPOSED_CASES, COPIES_OF_TCGA)
    resume = args.output.with_suffix(".resume")
    with progress_bar("Training", "batches", always=True) as progress:
        model = train(
            cohort, recipe(args.data, terms, SETTINGS), choose_device(args.device), resume, progress, print
        )
    write_model(model, args.output)
    resume.unlink()


if __name__ == "__main__":
    main()
