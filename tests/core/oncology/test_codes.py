import pytest

from casescope.errors import InputError
from casescope.oncology.checks import failed_checks
from casescope.oncology.codes import CodeBook, is_paired


@pytest.mark.parametrize(
    ("task", "label", "name"),
    [
        ("site", "C50", "Breast"),
        ("site", "C22", "Liver and intrahepatic bile ducts"),
        ("subsite", "C50.4", "Upper-outer quadrant of breast"),
        ("subsite", "c504", "Upper-outer quadrant of breast"),
        ("histology", "8140", "Adenocarcinoma, NOS"),
        ("histology", "8520", "Lobular carcinoma"),
        ("histology", "8500", "Duct carcinoma"),
        ("laterality", "2", "Left"),
        ("grade", "1", ""),
        ("site", "BRCA", ""),
    ],
)
def test_names(codes, task, label, name):
    assert codes.name(task, label) == name


def test_seers_own_files(shared):
    codes = CodeBook.load(shared / "codes")
    assert [codes.name("site", site) for site in ("C18", "C34", "C50")] == ["Colon", "Lung", "Breast"]
    assert all(codes.names["site"].values())
    assert codes.name("histology", "9440") == "Glioblastoma, NOS"
    assert codes.name("behavior", "2") == "In Situ"
    assert (codes.holds_pair("C71.9", "9440"), codes.holds_pair("C61", "9440")) == (True, False)


@pytest.mark.parametrize(
    ("labels", "paired"),
    [
        ("C50 C50.9 C341 C64 C71 C71.1 C71.9 C44.6 C38.4", True),
        ("C18 C61.9 C73 C71.7 C38.0 C44.0", False),
        ("BRCA C99 C5 8500 C50.99", None),
    ],
)
def test_paired_organs(labels, paired):
    assert {is_paired(label) for label in labels.split()} == {paired}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("other.csv", b"", "holds no code list"),
        ("primarySite.csv", b"C509,Breast\nLung,C349\n", "Line 2 of .*primarySite.csv"),
        ("grade.csv", b"1,\xff\xfe", "not a CSV file in UTF-8"),
        ("sitetype.csv", b"header\n\nC509,BREAST\n", "Line 3 of .*sitetype.csv"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        CodeBook.load(tmp_path)


def test_a_missing_folder_or_unreadable_list_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        CodeBook.load(tmp_path / "absent")
    (tmp_path / "grade.csv").mkdir()
    with pytest.raises(InputError, match="Cannot read"):
        CodeBook.load(tmp_path)


@pytest.mark.parametrize(
    ("values", "failure"),
    [
        ({"site": "C50", "subsite": "C504", "histology": "8500", "laterality": "left"}, None),
        ({"site": "C50", "subsite": "C34.1"}, "Subsite C34.1 is outside site C50."),
        ({"site": "C18", "laterality": "left"}, "Laterality is left, but C18 is not a paired organ."),
        ({"subsite": "C71.7", "laterality": "2"}, "Laterality is 2, but C71.7 is not a paired organ."),
        ({"site": "C18", "laterality": "0"}, None),
        ({"site": "C18", "laterality": "", "histology": ""}, None),
        ({"site": "C50", "histology": "8140"}, "SEER's site/histology list does not hold 8140 for C50."),
        ({"site": "C34", "histology": "8500"}, None),
        ({"site": "3", "laterality": "1"}, None),
    ],
)
def test_checks(codes, values, failure):
    assert failed_checks(values, codes) == ((failure,) if failure else ())


@pytest.mark.parametrize(
    ("values", "facts", "failure"),
    [
        ({"behavior": "2", "pathologic_t": "T2"}, {}, "Behavior is 2 (in situ), but T2 is invasive."),
        ({"behavior": "2", "stage": "II"}, {}, "Behavior is 2 (in situ), but stage II is invasive."),
        ({"behavior": "3"}, {"pt": "Ta"}, "Behavior is 3 (invasive), but Ta is not invasive."),
        ({"behavior": "3"}, {"pt": "Tis", "after_therapy": "yes"}, ""),
        ({"site": "C61"}, {"sex": "female"}, "The patient is female, but C61 is a male organ."),
        ({"site": "C50"}, {"sex": "male"}, ""),
        (
            {"diagnosis_date": "1950"},
            {"born": "1960-01-02"},
            "The diagnosis date is before the patient's birth.",
        ),
        ({"diagnosis_date": "2024"}, {"diagnosis_date": "2024-05-06"}, ""),
    ],
)
def test_checks_that_need_no_list(values, facts, failure):
    assert failed_checks(values, CodeBook(), facts) == ((failure,) if failure else ())
