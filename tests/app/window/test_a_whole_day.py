"""Thirty model-written cases over two days, from import to export, by keyboard alone."""

import csv

from defusedxml import ElementTree

from casescope.workspace.listing import Trait

CANCERS = [
    ("Left breast, upper outer quadrant, core biopsy: invasive ductal carcinoma.", "C504", "8500"),
    ("Prostate, needle cores: acinar adenocarcinoma, Gleason score 3+4=7.", "C619", "8140"),
    ("Sigmoid colon, biopsy: invasive adenocarcinoma.", "C187", "8140"),
    ("Right lung, upper lobe, biopsy: squamous cell carcinoma.", "C341", "8070"),
    ("Thyroid, total thyroidectomy: papillary carcinoma.", "C739", "8260"),
]
BENIGN = "Gallbladder, cholecystectomy: chronic cholecystitis. No dysplasia."
MONDAY = [*((100 + n, CANCERS[n % 5][0]) for n in range(15)), *((200 + n, BENIGN) for n in range(3))]
MONDAY += [(301, CANCERS[0][0]), (302, CANCERS[1][0]), (302, CANCERS[2][0])]
TUESDAY = [(100, "Left breast, upper outer quadrant, excision: invasive ductal carcinoma, margins clear.")]
TUESDAY += [*((400 + n, CANCERS[n % 5][0]) for n in range(9)), (500, CANCERS[3][0])]


def save(path, day, reports):
    rows = [(mrn, f"S{day}-{n}", f"2026-11-0{day}", text) for n, (mrn, text) in enumerate(reports)]
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("MRN", "Accession", "Collected", "Report Text"), *rows])
    return path


def name_the_file(app, shortcut, path):
    app.press(shortcut)
    app.press("Ctrl+A")
    app.type(str(path))
    app.press("Return")


def enter(app, key, text):
    app.press(key)
    app.type(text)
    app.press("Return")


def tumours(path):
    found = {}
    for patient in ElementTree.parse(path).findall(".//{*}Patient"):
        for tumour in patient.findall("{*}Tumor"):
            items = {item.get("naaccrId"): item.text for item in (*patient.findall("{*}Item"), *tumour)}
            found[int(items["patientIdNumber"]), int(items["tumorRecordNumber"])] = items
    return found


def test_two_days_by_keyboard(launch, tmp_path, monkeypatch):
    monkeypatch.setattr("casescope_app.control.reviewing._GLANCE_MS", 1)
    app = launch()
    name_the_file(app, "Ctrl+O", save(tmp_path / "monday.csv", 2, MONDAY))
    app.wait_for_the_default_button()
    app.press("Return")
    review = app.session.review

    app.press(*["A"] * 15)
    assert len(review.indices(Trait.SIGNED_OFF)) == 15, "a right case costs one key"
    app.press("1", "1", "A")
    assert app.state.case.id == "301"
    enter(app, "S", "inner lower breast")
    enter(app, "O", "8500/2")
    enter(app, "D", "2026-11-02")
    app.press("A", "]", "Ctrl+T", "Return", "A", "A")
    assert "Every listed case is reviewed" in app.message
    name_the_file(app, "Ctrl+Shift+X", tmp_path / "first.xml")
    first = tumours(tmp_path / "first.xml")
    assert {key: (each["primarySite"], each["histologicTypeIcdO3"]) for key, each in first.items()} == {
        **{(100 + n, 1): CANCERS[n % 5][1:] for n in range(15)},
        (301, 1): ("C503", "8500"),
        (302, 1): CANCERS[1][1:],
        (302, 2): CANCERS[2][1:],
    }
    assert (first[301, 1]["behaviorCodeIcdO3"], first[301, 1]["dateOfDiagnosis"]) == ("2", "20261102")

    name_the_file(app, "Ctrl+Shift+A", save(tmp_path / "tuesday.csv", 3, TUESDAY))
    app.press(*["A"] * 10)
    assert app.state.case.id == "500"
    app.press("4", "A")
    assert (len(review.cases), len(review.indices(Trait.SIGNED_OFF))) == (31, 31)
    name_the_file(app, "Ctrl+Shift+X", tmp_path / "second.xml")
    second = tumours(tmp_path / "second.xml")
    assert set(second) == {(100, 1), *((400 + n, 1) for n in range(9))}
    assert second[100, 1]["pathReportNumber2"] == "S3-0"
