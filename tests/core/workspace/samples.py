"""A small model-written cohort, and answers that stand in for a model's."""

from dataclasses import replace

from casescope.cases import Case, Cohort, Report
from casescope.model_info import ModelInfo, Task
from casescope.readers.imported import Import, Layout
from casescope.results import ABSTAINED, NOT_APPLICABLE, Answer, CaseSummary
from casescope.workspace.listing import Trait
from casescope.workspace.reports import paste_report
from casescope.workspace.review import Review

TASKS = (
    Task("site", ("C18", "C34", "C50"), {"C18": "Colon", "C34": "Lung", "C50": "Breast"}, threshold=0.8),
    Task("subsite", ("C18.9", "C34.1", "C50.9"), {"C18.9": "Colon, NOS", "C50.9": "Breast, NOS"}),
    Task("histology", ("8140", "8500", "8520"), {"8500": "Duct carcinoma", "8520": "Lobular carcinoma"}),
    Task("laterality", ("left", "right"), out_of_scope={"site": {"C18": NOT_APPLICABLE}}),
)
MODEL = ModelInfo("sample", "a" * 64, TASKS, "hisan", 2, True, "scaled-dot", False, card={"seed": [1]})
OTHER_MODEL = replace(MODEL, name="other", digest="b" * 64)

TEXTS = (
    "Left breast, core biopsy: invasive ductal\ncarcinoma.",
    "Right lung, upper lobe: Adenocarcinoma.",
    "Sigmoid colon: adenocarcinoma, margins clear.",
)
_LABELS = (
    ("C50", "C50.9", "8500", "left"),
    ("C34", "C34.1", "8140", "right"),
    ("C18", "C18.9", "8140", "left"),
)
SITE_CONFIDENCE = (0.99, 0.6, 0.95, 0.45, 0.98, 0.8, 0.91, 0.72, 0.97, 0.5, 0.85, 0.999)


def cohort(count=12):
    """Breast, lung and colon in turn, with ids from "1". Case 1 has two reports, and case 7 a label."""
    cases = []
    for index in range(count):
        labels = {"site": "C50"} if index in (0, 7) else {}
        reports = [Report(f"r{index}", TEXTS[index % 3], "2016-03-01", "biopsy", labels, index)]
        reports += [Report("addendum", "Addendum: EGFR is mutated.", "2016-04")] * (index == 1)
        cases.append(Case(str(index + 1), tuple(reports)))
    return Cohort("sample.csv", tuple(cases), ("A notice.",))


def summary(case, index, **overrides):
    """Context changes the site of case 1, case 3 fails a check, and case 4 abstains on histology."""
    answers = {task.name: Answer(label, 0.9) for task, label in zip(TASKS, _LABELS[index % 3], strict=True)}
    site = answers["site"].label
    answers["site"] = Answer(site, SITE_CONFIDENCE[index % 12], "", "C18" if index == 1 else site, 0.5)
    if site == "C18":
        answers["laterality"] = Answer("left", 0.6, NOT_APPLICABLE)
    if index == 3:
        answers["subsite"] = Answer("C34.1", 0.4)
    if index == 4:
        answers["histology"] = Answer("8520", 0.7, ABSTAINED)
    return CaseSummary(case.id, len(case.reports), answers | overrides)


def summaries(cases):
    return [summary(case, index) for index, case in enumerate(cases)]


def imported(cases=None):
    return Import.of(cases or cohort(), Layout("sample"))


def new_review(path, cases=None, *, scratch=False):
    review = Review.create(path, imported(cases), scratch=scratch)
    review.reviewer = "ada"
    return review


def coded_review(path, cases=None, *, scratch=False):
    review = new_review(path, cases, scratch=scratch)
    review.set_model(MODEL)
    review.add_summaries(summaries(review.cases.values()))
    review.database.commit()
    return review


def add_report(review, index, text="Addendum: lobular."):
    paste_report(review, review.cases[index].id, Report("", text))
    return review.cases[index]


def waiting(review):
    return [review.cases[index].id for index in review.indices(Trait.WAITING)]


def undo(review):
    """Returns the case."""
    return next((indices[0] for indices in list(review.undoing())), None)


def redo(review):
    return next((indices[0] for indices in list(review.redoing())), None)
