"""The default model on whole printed reports, patients with several tumours, and the facts that reports
state."""

import csv
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, groupby
from operator import itemgetter
from pathlib import Path

from benchmarks.common import parser_with_data, print_table
from casescope import Case, Prediction, Predictor, Report, load_model
from casescope.oncology.facts.staging import main_category
from casescope.results import INFERRED, labels_of
from scripts.default_model.tcga import Patient, read_patients
from scripts.default_model.terms import read_rows

WRITTEN = Path(__file__).parent / "data"
CODES = ("reportable", "site", "subsite", "histology", "behavior", "laterality")
SURE = 0.9
Row = Mapping[str, str]
# Model-written. Each names other organs and cancers, before and after the diagnosis.
_FORMS = (
    "RIVERSIDE BREAST AND LUNG CENTER\n12 Mill Road\nPatient: DOE, JANE\n\nCLINICAL HISTORY:\nMelanoma "
    "of the "
    "back in 2009. Mother had ovarian carcinoma. Rule out lymphoma.\n\nFINAL "
    "DIAGNOSIS:\n{}\n\nElectronically "
    "signed by A. Example, MD\nStains were validated on colon adenocarcinoma and renal cell carcinoma.",
    "Department of Thyroid and Prostate Pathology\nSurgical pathology report\nDiagnosis\n{}\nClinical "
    "details: "
    "Left kidney removed for clear cell carcinoma.\nDisclaimer: This assay does not detect every breast "
    "cancer.",
    "Example Liver Institute. Case: 24-101. Indication: known gastric adenocarcinoma, ?sarcoma. "
    "CONCLUSION: {}"
    "\n\nThis test was developed for glioma and leukemia, and has not been cleared by the FDA.",
)


def share(hits: Sequence[object]) -> str:
    return f"{sum(map(bool, hits)) / len(hits):.1%} of {len(hits):,}" if hits else "none"


def written(name: str, split: str) -> list[tuple[Case, Row]]:
    """Each case with its last row."""
    rows = [row for row in read_rows(WRITTEN / f"{name}.csv") if row["split"] == split]
    by_case = (list(own) for _, own in groupby(rows, itemgetter("case_id")))
    return [(case_of(*(row["text"] for row in own)), own[-1]) for own in by_case]


def case_of(*texts: str) -> Case:
    return Case("case", tuple(Report(str(at), text) for at, text in enumerate(texts)))


def screening(model: Predictor, split: str) -> Iterator[tuple[str, str]]:
    rows = [each for each in written("layouts", split) if each[1]["diagnosis"]]
    said = [(row["reportable"], model.predict(case).answers[-1]["reportable"].label) for case, row in rows]
    yield "Whole benign reports cleared", share([label == "no" for truth, label in said if truth == "no"])
    yield "Whole cancer reports found", share([label == "yes" for truth, label in said if truth == "yes"])
    yield "Whole reports withheld", share([not label for _, label in said])
    inside = [
        (start := case.reports[0].text.index(row["diagnosis"])) <= each.start < start + len(row["diagnosis"])
        for case, row in rows
        if row["reportable"] == "yes"
        for each in model.word_evidence(case, "histology").phrases[:3]
    ]
    yield "Top three phrases for histology inside the diagnosis", share(inside)


def printed(model: Predictor, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    unchanged, inside = [], []
    for text, form, width in zip(texts, cycle(_FORMS), cycle((60, 72, 80, 100)), strict=False):
        wrapped = "\n".join(textwrap.fill(line, width) for line in text.splitlines())
        bare, whole = (
            labels_of(model.predict(case_of(each)).answers[-1]) for each in (text, form.format(wrapped))
        )
        unchanged.append(all(bare[task] == whole[task] for task in CODES))
        if whole["site"]:
            phrases = model.word_evidence(case_of(form.format(wrapped)), "site").phrases[:3]
            inside += [0 <= each.start - form.index("{}") < len(wrapped) for each in phrases]
    yield "Codes unchanged by wrapping, letterhead, history and disclaimer", share(unchanged)
    yield "Top three phrases for site inside those diagnoses", share(inside)


def traps(model: Predictor, name: str, asked: Sequence[tuple[Case, Row]]) -> Iterator[tuple[str, str]]:
    wrong = [
        [
            answer.probability
            for task, label in labels.items()
            if (answer := model.predict(case).answers[-1][task]).label != label
        ]
        for case, labels in asked
    ]
    yield f"{name} right in every task", share([not each for each in wrong])
    yield f"{name} sure and wrong", share([max(each, default=0) >= SURE for each in wrong])


def tumours(model: Predictor, split: str, tcga: Sequence[Prediction]) -> Iterator[tuple[str, str]]:
    counts = [
        (len(row["tumour_sites"].replace("none", "").split()), len(model.predict(case).tumours.found))
        for case, row in written("tumours", split)
    ]
    yield "Patients with several tumours, counted right", share([a == b for a, b in counts if a > 1])
    yield "Patients with one or none, counted right", share([a == b for a, b in counts if a <= 1])
    yield "TCGA reports given several tumours", share([len(each.tumours.found) > 1 for each in tcga])
    yield (
        "TCGA reports found reportable",
        share([each.answers[-1]["reportable"].label == "yes" for each in tcga]),
    )


def stated(prediction: Prediction) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {}
    for each in (fact for fact in prediction.tumours.facts if fact.tumour == 1):
        values.setdefault(each.name, set()).add(each.value)
    return values


def written_facts(model: Predictor, split: str) -> Iterator[list[object]]:
    counts: dict[str, Counter[str]] = {}
    for case, row in written("facts", split):
        truth, found = dict(each.split("=") for each in row["facts"].split(";")), stated(model.predict(case))
        own = counts.setdefault(row["kind"], Counter(printed=0))
        own.update(printed=len(truth), right=sum(found.get(name) == {value} for name, value in truth.items()))
        own.update(wrong=sum(values != {truth.get(name)} for name, values in found.items()))
    for kind, own in counts.items():
        yield [kind, own["printed"], f"{own['right'] / own['printed']:.1%}", own["wrong"]]


def tcga_facts(
    data: Path, patients: Sequence[Patient], predictions: Sequence[Prediction]
) -> Iterator[list[object]]:
    """Two values that conflict count as wrong."""
    records = {row["case_id"]: row for row in read_rows(data / "tcga/staging.csv.gz")}
    for row in records.values():
        row["gleason"] = f"{row['gleason_primary']}+{row['gleason_secondary']}".strip("+")
    pairs = [(records.get(patient.id, {}), each) for patient, each in zip(patients, predictions, strict=True)]
    for name in ("pt", "pn", "stage", "gleason", "er", "pr", "her2"):
        found = [(row[name], stated(each).get(name, set())) for row, each in pairs if row.get(name)]
        if name in ("pt", "pn", "stage"):
            found = [
                (truth, {main_category(name, each) for each in values} - {""}) for truth, values in found
            ]
        yield [
            name,
            share([values for _, values in found]),
            share([values == {truth} for truth, values in found if values]),
        ]
    answers = [(row["pn"], each.answers[-1]["pathologic_n"]) for row, each in pairs if row.get("pn")]
    inferred = [answer.label == truth for truth, answer in answers if answer.source == INFERRED]
    yield ["N0, inferred", share([answer.source == INFERRED for _, answer in answers]), share(inferred)]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--split", choices=("train", "val", "test"), default="test")
    args = parser.parse_args()
    model = load_model(args.model)
    patients = [each for each in read_patients(args.data) if each.split == args.split]
    predictions = list(model.predict_all([case_of(each.text) for each in patients]))
    split = args.split.replace("train", "tuning")  # The rules were corrected on those.
    own = [
        (case, {task: row[task] for task in CODES if row[task]})
        for case, row in written("layouts", split)
        if not row["diagnosis"]
    ]
    with (args.data / "reading/traps.csv").open(encoding="utf-8", newline="") as stream:
        listed = [(case_of(row["text"]), {row["task"]: row["expected"]}) for row in csv.DictReader(stream)]
    rows = [
        *screening(model, split),
        *printed(model, [case.reports[0].text for case, _ in written("biopsies", split)]),
        *traps(model, "Our traps", own),
        *traps(model, "Known traps", listed),
        *tumours(model, split, predictions),
    ]
    print_table(["Measure", "Share"], rows)
    print_table(["Model-written reports", "Facts printed", "Found", "Wrong"], written_facts(model, split))
    print_table(["TCGA", "Given", "Right"], tcga_facts(args.data, patients, predictions))


if __name__ == "__main__":
    main()
