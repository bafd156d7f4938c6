"""A registrar's desk: a workspace, the daily files that go into it, and a stand-in for the model."""

import csv
import xml.etree.ElementTree as ET
from dataclasses import replace

from casescope.exports import export_cases
from casescope.model_info import Task
from casescope.readers.options import ReadOptions
from casescope.readers.read import read_input
from casescope.results import NOT_REPORTABLE, Answer, CaseSummary
from casescope.workspace.batches import add_batch
from casescope.workspace.listing import Trait
from casescope.workspace.review import Review
from tests.core.workspace import samples

BREAST, LUNG, BENIGN = "Breast: ductal carcinoma.", "Lung: adenocarcinoma.", "Breast: fibroadenoma."
MODEL = replace(samples.MODEL, tasks=(Task("reportable", ("no", "yes")), *samples.TASKS[:3]))
OTHER_MODEL = replace(MODEL, name="other", digest="b" * 64)


def oru(mrn, accession, text, status="F", sent=1, date="20240301", person="DOE^JANE||19600101", ssn=""):
    issued = f"2024{1 + sent // 28 % 12:02}{1 + sent % 28:02}{sent // 336:02}0000"
    return (
        f"MSH|^~\\&|LIS|HOSP|REG|REG|{issued}||ORU^R01|1|P|2.5.1\r"
        f"PID|1||{mrn and f'{mrn}^^^HOSP^MR'}||{person}|F|||||||||||{ssn}\r"
        f"OBR|1||{accession}|11529-5^Surgical pathology^LN|||{date}|||||||||||||||{issued}|||{status}\r"
        f"OBX|1|TX|33746-9^^LN||{text}||||||{status}\r"
    )


def merge(old, new):
    header = "MSH|^~\\&|ADT|HOSP|REG|REG|20240306||ADT^A40|1|P|2.5.1"
    return f"{header}\rPID|1||{new}^^^HOSP^MR\rMRG|{old}^^^HOSP^MR\r"


def tumours(path):
    """Each one's items, with its patient's."""

    def items(element):
        return {each.get("naaccrId"): each.text for each in element if each.tag.endswith("Item")}

    patients = ET.parse(path).getroot() if path.exists() else []
    return [items(patient) | items(each) for patient in patients for each in patient if "Tumor" in each.tag]


def withdrawn(path):
    listed = path.with_name(f"{path.stem}-withdrawn.csv")
    return list(csv.DictReader(listed.read_text().splitlines())) if listed.exists() else []


class Desk:
    def __init__(self, folder):
        self.folder, self.review = folder, None

    def add(self, content, name="day", **options):
        if content is not None:
            (self.folder / name).write_text(content, newline="")
        imported = read_input(self.folder / name, ReadOptions(**options), to_add=self.review is not None)
        added = None
        if self.review is None:
            self.review = Review.create(self.folder / "w.casescope", imported)
            self.review.set_model(MODEL)
        else:
            added = add_batch(self.review, imported)
        self.code()
        return added

    def table(self, *rows, header="mrn,report_id,report_date,text"):
        return self.add("\n".join([header, *rows]), "day.csv")

    def code(self):
        """By the latest report that names a cancer. The other model takes every one for lobular."""
        results = []
        for case in map(self.review.cases.get, self.review.indices(Trait.WAITING)):
            text = next((each.text for each in reversed(case.reports) if "carcinoma" in each.text), "")
            site, histology = ("C34", "8140") if "Lung" in text else ("C50", "8500")
            histology = histology if self.review.model.digest == MODEL.digest else "8520"
            codes = {"site": site, "subsite": f"{site}.9", "histology": histology}
            answers = {
                task: Answer(label, 0.9, "" if text else NOT_REPORTABLE) for task, label in codes.items()
            }
            answers["reportable"] = Answer("yes" if text else "no", 0.9)
            results.append(CaseSummary(case.id, len(case.reports), answers))
        self.review.add_summaries(results)

    def carry_out(self, regrouping):
        regrouping.apply()
        self.code()
        return regrouping

    def accept_all(self):
        for index in self.review.cases:
            self.review.accept(index, keeps_values=True)

    def export(self, name="out.xml", **options):
        """The patients' numbers in the file."""
        self.notices = export_cases(self.review, self.folder / name, **options)
        return [each["patientIdNumber"].lstrip("0") for each in tumours(self.folder / name)]

    def reports(self):
        return {case.id: [report.id for report in case.reports] for case in self.review.cases.values()}

    def states(self):
        return {row.info.id: row.status.state.value for row in self.review.case_rows(self.review.indices())}
