import csv

import pytest

from casescope_app.dialogs.learning import LearningDialog
from tests.builders import local_reports


@pytest.fixture
def table(tmp_path):
    rows = [(at, text, labels["subsite"]) for at, text, labels in local_reports(range(44))]
    with (tmp_path / "in.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("case_id", "text", "subsite"), *rows])
    return tmp_path / "in.csv"


@pytest.fixture
def signed(launch, table):
    app = launch(table)
    review = app.session.review
    for index in range(40):
        if index % 4 == 0:
            review.correct(index, "site", "C50.9")
        review.accept(index)
    app.session.after_edit(None, 40)
    app.settle()
    return app


def site(app):
    return app.answer("Site").value.split()[0]


def test_a_model_is_taught_adopted_taught_again_and_left(signed):
    app, decisions = signed, dict(signed.session.review.decisions)
    app.do("learn")
    assert "Subsite: from 75.0% to 100.0% right, of 40" in app.dialog().text.text()
    app.press("Escape")
    assert (site(app), app.session.host.source.is_default) == ("C50.4", True)

    for _ in range(2):
        app.do("learn")
        assert "from 75.0%" in app.dialog().text.text(), "it is never measured on cases that it has seen"
        app.click(app.dialog().ok_button)
        assert (site(app), app.state.evidence is not None) == ("C50.9", True)
    app.do("go_back")
    assert (site(app), dict(app.session.review.decisions)) == ("C50.4", decisions)
    assert not app.window.menus.action("go_back").isEnabled()


def test_the_workspace_opens_whole_without_the_taught_file(signed, launch):
    signed.do("learn")
    signed.click(signed.dialog().ok_button)
    path, decisions = signed.session.host.source.path, dict(signed.session.review.decisions)
    signed.window.close()
    path.unlink()
    app = launch()
    assert (app.session.review.summaries[40].answers["subsite"].label, path.name in app.message) == (
        "C50.9",
        True,
    )
    assert dict(app.session.review.decisions) == decisions


def test_too_few_cases_change_nothing_and_learning_can_be_cancelled(app):
    app.press("A")
    app.do("learn")
    assert "Too few to learn from: 1 signed case" in app.dialog().text.text()
    assert not app.dialog().ok_button.isVisible()
    app.window.menus.action("learn").trigger()
    app.dialog().reject()
    app.settle()
    assert not any(each.isVisible() for each in app.window.findChildren(LearningDialog))


def test_the_command_learns_from_a_workspace_or_from_labels(signed, table, cli, tmp_path):
    for source in (signed.session.review.path, table):
        status, out, _ = cli("train", source, "--start-from", "default", "-o", tmp_path / "m.safetensors")
        assert (status, "Subsite: from 75.0% to 100.0%" in out) == (0, True), out
    again = cli("train", table, "--start-from", tmp_path / "m.safetensors", "-o", tmp_path / "n.safetensors")
    assert ("Nothing is changed" in again[1], (tmp_path / "n.safetensors").exists()) == (True, False)
    assert (
        "--epochs does not apply"
        in cli("train", table, "--start-from", "default", "--epochs", 2, "-o", "x")[2]
    )
