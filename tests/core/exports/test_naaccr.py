import re
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import xmlschema

from casescope.cases import Case, Origin, Person, Report
from casescope.errors import OutputError
from casescope.exports import export_cases
from casescope.oncology.naaccr_items import TumourItems
from casescope.workspace.regrouping import split
from casescope.workspace.review import Review
from tests.builders import case_of
from tests.core.exports.test_exports import read_table, review_of
from tests.core.workspace import samples

NAACCR = "{http://naaccr.org/naaccrxml}"
NUMBERED = Origin(has_id=True)


def items(element):
    return {item.get("naaccrId"): item.text for item in element.findall(f"{NAACCR}Item")}


def read_naaccr(path):
    """For each patient, their number and each tumour's items."""
    return [
        (items(patient)["patientIdNumber"], [items(tumor) for tumor in patient.findall(f"{NAACCR}Tumor")])
        for patient in ElementTree.parse(path).getroot()
    ]


def numbers(path):
    return [(who, [each["tumorRecordNumber"] for each in tumours]) for who, tumours in read_naaccr(path)]


@pytest.fixture
def xml(tmp_path):
    return tmp_path / "out.xml"


def test_it_holds_only_signed_off_reportable_cases(review, xml):
    with pytest.raises(OutputError, match="none yet"):
        export_cases(review, xml)
    review.correct(0, "histology", "8500/2")
    review.correct(0, "diagnosis_date", "2016-03-01")
    for index in (0, 3, 4, 5):
        review.accept(index)
    review.mark_not_reportable(1, "No cancer")
    review.flag(4)
    samples.add_report(review, 5)
    notices = export_cases(review, xml)
    first, fourth = read_naaccr(xml)
    expected = {
        "tumorRecordNumber": "01",
        "dateOfDiagnosis": "20160301",
        "primarySite": "C509",
        "laterality": "2",
        "histologicTypeIcdO3": "8500",
        "behaviorCodeIcdO3": "2",
        "pathDateSpecCollect1": "2016-03-01",
        "textDxProcPath": "2016-03-01 Left breast, core biopsy: invasive ductal carcinoma.",
    }
    assert (first, fourth[0]) == (("00000001", [expected]), "00000004")
    assert notices[:-1] == [
        "Signed off although a check fails: 1 case (4).",
        "No primarySite, because the subsite is outside the site: 1 case (4).",
        "Left out as not reportable: 1 case (2).",
        "Left out as unreviewed: 7 cases (3, 7, 8, 9, 10, …).",
        "Left out as flagged: 1 case (5).",
        "Left out as in doubt: 1 case (6).",
        "No dateOfDiagnosis, which was left blank: 1 case (4).",
        "No behaviorCodeIcdO3, which was left blank: 1 case (4).",
    ]


@pytest.fixture
def awkward(path, xml):
    def feed(case_id, facility):
        report = Report("S<1>&", "text", "2024-01", origin=Origin(has_id=True, person=Person((facility,))))
        return {"id": case_id, "patient": "9", "reports": (report,)}

    cases = [
        {"id": "5-a", "patient": "5", "tumour": "a"},
        {"id": "5-1", "patient": "5", "tumour": "1"},
        {"id": "TCGA-<&\x01"},
        *({"id": each} for each in ("12", "012")),
        *({"id": f"{registry}-8", "patient": "8"} for registry in ("KY", "LA")),
        feed("9", "north"),
        feed("9 (2)", "south"),
    ]
    with review_of(path, *cases) as review:
        for index in range(len(cases)):
            review.accept(index)
        export_cases(review, xml)
    return [each["id"] for each in cases]


def test_no_two_people_share_a_number_and_the_table_leads_back(awkward, xml, tmp_path):
    found = numbers(xml)
    assert found[0] == ("00000005", ["02", "01"])
    assert [found[at][0] for at in (2, 4, 6)] == ["00000012", "00000008", "00000009"]
    assert all(re.fullmatch(r"9\d{7}", found[at][0]) for at in (1, 3, 5, 7))
    assert len(dict(found)) == 8
    links = read_table(tmp_path / "out-case-ids.csv")
    assert [row["case_id"] for row in links] == awkward
    linked = [(row["patientIdNumber"], row["tumorRecordNumber"]) for row in links]
    assert linked == [(who, each) for who, tumours in found for each in tumours]


def test_only_standard_elements_are_written(awkward, xml):
    root = ElementTree.parse(xml).getroot()
    assert {each.tag.removeprefix(NAACCR) for each in root.iter()} == {
        "NaaccrData",
        "Patient",
        "Tumor",
        "Item",
    }
    assert (root.get("recordType"), xml.read_text().count("xmlns")) == ("A", 1)


def test_the_xml_is_valid(shared, awkward, xml):
    schema = xmlschema.XMLSchema(shared / "formats" / "naaccr_xml" / "naaccr_data_1.8.xsd")
    assert list(schema.iter_errors(xml)) == []


def test_a_number_that_was_sent_stays_with_its_patient(path, xml):
    with review_of(path, {"id": "X"}) as review:
        review.accept(0)
        export_cases(review, xml)
        [(sent, _)] = numbers(xml)
        samples.paste_report(review, sent, Report("", "text"))
        review.add_summaries([samples.summary(review.cases[1], 0)])
        review.accept(1)
        export_cases(review, xml)
    assert numbers(xml)[0][0] == sent != numbers(xml)[1][0]


def test_the_halves_of_a_split_case_stay_one_patient(path, xml):
    reports = samples.cohort(2).cases[1].reports
    with review_of(path, {"id": "KY-X", "patient": "X", "key": ("KY", "X"), "reports": reports}) as review:
        review.accept(0)
        export_cases(review, xml)
        [(sent, _)] = numbers(xml)
        split(review, 0, [0], [1]).apply()
        for index in (0, 1):
            review.add_summaries([samples.summary(review.cases[index], 0)])
            review.accept(index)
        export_cases(review, xml)
    assert numbers(xml) == [(sent, ["01", "02"])]


def test_only_what_is_new_or_changed_since_the_last_export(review, path, xml, tmp_path):
    for index in (0, 1, 2):
        review.accept(index)
    export_cases(review, xml)
    xml.unlink()
    review.close()
    with closing(Review.open(path)) as review:
        review.comment(0, "no change to its items")
        with pytest.raises(OutputError, match="new or changed"):
            export_cases(review, xml, only_changed=True)
        review.correct(1, "laterality", "left")
        review.accept(1)
        review.mark_not_reportable(2, "No cancer")
        review.accept(6)
        with pytest.raises(OutputError, match="Cannot write"):
            export_cases(review, tmp_path / "absent" / "out.xml", only_changed=True)
        notices = export_cases(review, xml, only_changed=True)
        assert [who for who, _ in numbers(xml)] == ["00000002", "00000007"]
        assert notices[0].startswith("Sent earlier, and now withdrawn: 3. ")
        samples.undo(review)
        samples.undo(review)
        export_cases(review, xml := tmp_path / "next.xml", only_changed=True)
        assert [who for who, _ in numbers(xml)] == ["00000003"]


@pytest.mark.parametrize(
    ("subsite", "side", "written"),
    [
        ("C18.7", "", "0"),
        ("C18.7", None, "0"),
        ("C71.9", "9", "0"),
        ("C50.4", "", "9"),
        ("C50.4", None, None),
        ("C73.9", "left", "2"),
        ("C71.1", "midline", "5"),
        ("C44.5", "5", "5"),
        ("C50.9", "midline", "9"),
        ("C71.7", "midline", "0"),
    ],
)
def test_laterality_follows_the_site(subsite, side, written):
    values = {"subsite": subsite} | ({} if side is None else {"laterality": side})
    assert TumourItems(values, case_of("")).items.get("laterality") == written


@pytest.mark.parametrize(
    ("values", "date", "written", "problem"),
    [
        ({"grade": "G2"}, "2017-12-31", {"grade": "2"}, None),
        ({"grade": "G2", "diagnosis_date": "2017"}, "2018", {"grade": "2"}, None),
        ({"grade": "G2"}, "2018", {"grade": None}, "No grade, which is for cases known to date from before"),
        ({"grade": "2"}, "", {"grade": None}, "No grade, which is for cases"),
        ({"grade": "high"}, "2010", {"grade": "4"}, None),
        ({"grade": "GX"}, "2010", {"grade": None}, "No grade, which cannot hold 'GX'"),
        ({"diagnosis_date": ""}, "", {"dateOfDiagnosis": None}, "No dateOfDiagnosis, which was left blank"),
        ({"subsite": ""}, "", {"primarySite": "C509"}, "The primarySite ends in 9"),
        ({"site": "C22", "subsite": ""}, "", {"primarySite": None}, "No primarySite, which needs"),
        ({"histology": "8500/2", "behavior": ""}, "", {"behaviorCodeIcdO3": "2"}, None),
    ],
)
def test_what_an_item_cannot_hold_is_reported(values, date, written, problem):
    usual = {"site": "C50", "subsite": "C50.4", "histology": "8500", "behavior": "3"}
    usual["diagnosis_date"] = date or "2024"
    tumour = TumourItems(usual | values, Case("1", (Report("", "", date),)))
    assert {item: tumour.items.get(item) for item in written} == written
    assert [each.startswith(problem) for each in tumour.problems] == [True] * bool(problem)


def test_five_reports_are_numbered_and_dated():
    first = Report("S24-1", "", "2024-01-02", origin=NUMBERED)
    others = [replace(first, id=name) for name in ("S24-1 (2)", "S" * 21, "S24-4", "S24-5", "S24-6")]
    tumour = TumourItems({}, Case("1", (first, Report("made-up", "", "2024-02"), *others)))
    assert [tumour.items.get(f"pathReportNumber{n}") for n in range(1, 7)] == [
        "S24-1",
        None,
        None,
        "S24-4",
        "S24-5",
        None,
    ]
    assert tumour.items["pathDateSpecCollect2"] == "2024-02"


@pytest.mark.parametrize(
    ("values", "date", "facts", "written"),
    [
        ({"pathologic_t": "T3"}, "2024", {"pt": "T3a"}, {"ajccTnmPathT": "pT3a"}),
        ({"pathologic_t": "T2"}, "2024", {"pt": "T3a"}, {"ajccTnmPathT": "pT2"}),
        (
            {"stage": "IIIB", "pathologic_m": "M0"},
            "2024",
            {},
            {"ajccTnmPathStageGroup": "3B", "ajccTnmPathM": None},
        ),
        ({"pathologic_n": "N1a"}, "2016", {}, {"tnmPathN": "p1A", "ajccTnmPathN": None}),
        ({"histology": "9421", "behavior": "1"}, "2022", {}, {"behaviorCodeIcdO3": "3"}),
        ({"histology": "9421", "behavior": "1"}, "2023", {}, {"behaviorCodeIcdO3": "1"}),
        ({"histology": "9680", "grade": "high"}, "2016", {}, {"grade": "6"}),
        ({"subsite": "C71.1", "grade": "G4"}, "2016", {}, {"grade": None}),
    ],
)
def test_staging_grade_and_behavior_follow_the_year(values, date, facts, written):
    tumour = TumourItems(values, Case("1", (Report("", "", date),)), facts)
    assert {item: tumour.items.get(item) for item in written} == written


def test_the_patient_is_named_where_the_input_names_them(cli, tmp_path, xml):
    (tmp_path / "in.csv").write_text(
        "case_id,mrn,patient_name,birth_date,sex,report_date,text\n"
        '7,0042,"DOE, JANE A",1950-02-03,F,2024-05-06,"Left breast, biopsy: ductal carcinoma <2 cm."\n'
    )
    assert cli("add", tmp_path / "w.casescope", tmp_path / "in.csv")[0] == 0
    with closing(Review.open(tmp_path / "w.casescope")) as review:
        review.accept(0)
        export_cases(review, xml)
    [patient] = ElementTree.parse(xml).getroot()
    found = items(patient) | items(patient.find(f"{NAACCR}Tumor"))
    expected = {"nameLast": "DOE", "nameFirst": "JANE", "dateOfBirth": "19500203", "sexAssignedAtBirth": "2"}
    expected |= {"medicalRecordNumber": "0042", "dateOfDiagnosis": "20240506"}
    expected["textDxProcPath"] = "2024-05-06 Left breast, biopsy: ductal carcinoma <2 cm."
    assert {item: found.get(item) for item in expected} == expected
