"""Every released format opens whole."""

import csv
import io
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from casescope.errors import WorkspaceError
from casescope.readers.read import read_input
from casescope.workspace import regrouping
from casescope.workspace.batches import add_batch
from casescope.workspace.decisions import State
from casescope.workspace.details import case_details
from casescope.workspace.exported import sent_cases
from casescope.workspace.listing import Trait
from casescope.workspace.query import Query, find_cases
from casescope.workspace.review import Review
from tests.core.workspace import samples


def table(path, name):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(f"SELECT * FROM {name}").fetchall()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_workspace_opens(data, path, version):
    shutil.copyfile(data / f"workspace/version-{version}.casescope", path)
    with closing(Review.open(path)) as review:
        states = [review.status(index).state for index in range(4)]
        assert states == [State.CORRECTED, State.IN_DOUBT, State.FLAGGED, State.UNREVIEWED]
        assert (review.truth(0)["histology"], review.decisions[2].comment) == ("8520", "Ask the lab.")
        later = ["ALDER-40031", "2.999.1.1-40017", "2.999.1.2-40017", "40017 tumour 2"] * (version == 3)
        assert (samples.waiting(review), review.place["case"]) == (["2", *later], 2)
        assert find_cases(review, Query(traits=(Trait.IN_DOUBT,), search="lung")).rows.tolist() == [1]
        review.accept(3)


def test_version_3_knows_what_was_corrected_split_and_exported(cli, data, path, tmp_path):
    shutil.copyfile(data / "workspace/version-3.casescope", path)
    with closing(Review.open(path)) as review:
        for name in ("status-corrected.hl7", "authority-oid.hl7"):
            assert add_batch(review, read_input(data / "readers/hospital" / name)).batch is None
        assert "Left upper kidney" in review.cases[4].reports[0].text
        assert "Left kidney" in case_details(review, review.cases[4], 4).removed[0].case.reports[0].text
    cli("export", path, "--changed", "-o", tmp_path / "changes.xml")
    # They are sent once more, under their numbers, since the release wrote no diagnosis text.
    assert "textDxProcPath" in (tmp_path / "changes.xml").read_text()
    cli("export", path, "--changed", "-o", tmp_path / "again.xml")
    assert not (tmp_path / "again.xml").exists()


def test_version_4_opens_whole(data, path, tmp_path):
    shutil.copyfile(data / "workspace/version-4.casescope", path)
    with closing(Review.open(path)) as review:
        assert {case.id: [each.id for each in case.reports] for case in review.cases.values()} == {
            "40011": ["S-1"],
            "40012": ["S-2"],
            "40013": ["S-3"],
            "40014": ["S-4"],
            "40014 tumour 2": ["S-5"],
            "40013 (2)": ["S-6"],
            "40015": ["S-7"],
        }
        batches = [(each.name, each.reports) for each in review.batches()]
        assert batches == [("monday.csv", 5), ("tuesday.csv", 2)]
        states = [review.status(index).state for index in review.cases]
        assert states == [State.CORRECTED, State.ACCEPTED, *[State.UNREVIEWED] * 5]
        assert (review.truth(0)["histology"], review.decisions[2].comment) == ("8520", "Ask the lab.")
        assert (samples.waiting(review), review.place["case"]) == (["40015"], "40013")
        actions = dict.fromkeys(each.action for each in review.history())
        assert list(actions) == ["correct", "accept", "comment", "split", "add batch"]
        assert {each.reviewer for each in review.history()} == {"ada"}
        sent = {each.case_id: each.numbers for each in sent_cases(review).values()}
        assert sent == {"40011": ("00040011", "01"), "40012": ("00040012", "01")}
        assert find_cases(review, Query(traits=(Trait.SIGNED_OFF,), search="lung")).rows.tolist() == [1]

        [question] = review.questions()
        assert question[:5] == (5, 2, "patient", "S-6", "the same id, but another name")
        regrouping.answer(review, question, belongs_there=True).apply()
        assert [each.id for each in review.cases[2].reports] == ["S-3", "S-6"]

        # The split is remembered: a later report of that patient could be about either tumour.
        (tmp_path / "day.csv").write_text("mrn,report_id,text\n40014,S-8,Lymph node: carcinoma.\n")
        add_batch(review, read_input(tmp_path / "day.csv"))
        assert [(each.kind, each.other) for each in review.questions()] == [("tumour", 3), ("tumour", 4)]


def test_the_upgrade_keeps_every_row(data, path):
    old = data / "workspace/version-1.casescope"
    shutil.copyfile(old, path)
    with closing(Review.open(path)) as review:
        reports = [
            (each.id, each.text, each.date, each.title, each.row)
            for case in review.cases.values()
            for each in case.reports
        ]
    assert reports == [(*row[2:6], row[7]) for row in sorted(table(old, "reports"))]
    for name in ("models", "summaries", "history"):
        assert table(path, name) == table(old, name)
    for new, earlier in zip(table(path, "decisions"), table(old, "decisions"), strict=True):
        assert (new[:2], new[3:5]) == (earlier[:2], earlier[3:5])
        signed = [json.loads(row[2] or "{}") for row in (new, earlier)]
        assert all(signed[0].get(key) == signed[1].get(key) for key in ("reviewer", "time", "suggestions"))


def test_a_read_only_version_1_file_exports_as_it_did_and_stays_as_it_is(cli, data, path):
    shutil.copyfile(data / "workspace/version-1.casescope", path)
    path.chmod(0o400)
    before = path.read_bytes()
    then = list(csv.reader(io.StringIO((data / "workspace/version-1-export.csv").read_bytes().decode())))
    now = list(csv.reader(io.StringIO(cli("export", path)[1])))
    # Columns have been added since, and names where the model had none.
    for old, new in zip(then, now, strict=True):
        cells = list(zip(then[0], old, new, strict=False))
        assert all(was == cell or (column.endswith("_name") and not was) for column, was, cell in cells)
        assert len(cells) == len(old)
    with closing(Review.open(path, read_only=True)) as review:
        review.save_as(path.with_name("copy.casescope"))
        review.accept(3)
    assert path.read_bytes() == before


def test_a_damaged_version_1_file_is_left_as_it_is(data, path):
    damaged = (data / "workspace/version-1.casescope").read_bytes().replace(b"Ask the lab", b"Ask the cat")
    path.write_bytes(damaged)
    with pytest.raises(WorkspaceError, match="damaged"):
        Review.open(path)
    assert path.read_bytes() == damaged


def test_version_1_row_numbers_never_claim_a_later_patient(cli, data, path, tmp_path):
    shutil.copyfile(data / "workspace/version-1-no-ids.casescope", path)
    (tmp_path / "day.csv").write_text("patient_id,text\n1,Skin of the back: melanoma.\n")
    assert "1 report to 1 new case" in cli("add", path, tmp_path / "day.csv")[2]


def test_version_1_guessed_dates_are_settled_by_a_later_file(cli, data, path, tmp_path):
    shutil.copyfile(data / "workspace/version-1-guessed-dates.casescope", path)
    rows = (
        "case_id,report_id,date,text\nA,a,03/04/2021,Colon: adenocarcinoma.\nA,c,25/03/2021,Colon: polyp.\n"
    )
    (tmp_path / "day.csv").write_text(rows)
    cli("add", path, tmp_path / "day.csv")
    with closing(Review.open(path)) as review:
        dates = [(report.id, report.date) for report in review.cases[0].reports]
    assert dates == [("c", "2021-03-25"), ("a", "2021-04-03")]


def test_a_refused_predict_does_not_upgrade_the_file(cli, data, path, tmp_path):
    shutil.copyfile(data / "workspace/first-default-model.casescope", path)
    before = path.read_bytes()
    (tmp_path / "day.csv").write_text("case_id,text\n1,Skin of the back: melanoma.\n")
    assert (cli("predict", tmp_path / "day.csv", "-o", path)[0], path.read_bytes()) == (2, before)
