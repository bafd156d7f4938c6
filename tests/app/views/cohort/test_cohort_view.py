from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

from casescope.cases import Case, Cohort, Report
from casescope.model_info import ModelInfo, Task
from casescope.results import ABSTAINED, Answer, CaseSummary
from casescope.workspace.files import new_scratch_path
from casescope_app.control.messages import Messages
from casescope_app.control.session import Session
from casescope_app.control.studies import Studies
from casescope_app.jobs import Jobs
from casescope_app.preferences import Preferences
from casescope_app.views.cohort.view import CohortView
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import column, fill
from tests.core.workspace import samples

SITE = Task(
    "site", ("C50", "C34", "abs_site"), {"C50": "Breast", "C34": "Lung"}, abstains=True, threshold=0.75
)
INFO = ModelInfo("model", "digest", (SITE, Task("grade", ("G1", "G2"))), "cnn", 2, True, "dot", False)
# Each case's label, and the model's answer.
CASES = [
    ("C50", Answer("C50", 0.99, "", "C34", 0.5, "C50", 0.9)),
    ("C50", Answer("C50", 0.95, "", "C34", 0.5, "C34", 0.6)),
    ("C34", None),
    ("C34", Answer("C34", 0.85, "", "C34", 0.5, "C34", 0.8)),
    ("C34", Answer("C50", 0.8, "", "C34", 0.5, "C34", 0.7)),
    ("C50", Answer("C50", 0.55, "", "C34", 0.5, "C50", 0.5)),
    ("C50", Answer("abs_site", 0.9, ABSTAINED, "C34", 0.5, "C50", 0.5)),
]
SUMMARIES = [
    answer and CaseSummary("id", 2, {"site": answer, "grade": Answer("G1", 0.7)}) for _, answer in CASES
]
LABELS = [{"site": label} for label, _ in CASES]


@pytest.fixture
def settle(qtbot):
    return lambda view: qtbot.waitUntil(lambda: not Jobs(view).is_busy())


@pytest.fixture
def workspace(tmp_path):
    with ExitStack() as opened:

        def make(info=INFO, summaries=SUMMARIES, labels=LABELS, splits=None):
            cases = [
                Case(
                    str(number),
                    (Report("1", "", labels=each), Report("2", "")),
                    splits[number] if splits else "",
                )
                for number, each in enumerate(labels)
            ]
            review = opened.enter_context(
                closing(samples.new_review(new_scratch_path(tmp_path), Cohort("c", tuple(cases))))
            )
            review.set_model(info)
            review.add_summaries(
                replace(each, case_id=str(number), report_count=2)
                for number, each in enumerate(summaries)
                if each
            )
            return review

        yield make


@pytest.fixture
def view(qtbot, tmp_path, settle, workspace):
    """Of stored answers alone: its session has no model."""
    qtbot.addWidget(window := QWidget())
    session = Session(Preferences(tmp_path / "user"), Messages(Banner()), window)
    studies = Studies(session, window)
    fill(window, column(widget := CohortView(studies)))

    def show(review):
        session.review = review
        session.review_opened.emit()
        session.state.choose_task("site")
        settle(window)

    def page(title):
        found = widget.pages.open(title)
        QApplication.processEvents()
        settle(window)
        return found

    def pick(box, text):
        box.setCurrentText(text)
        box.activated.emit(box.currentIndex())
        settle(window)

    window.resize(1100, 680)
    window.show()
    show(workspace())
    bar = widget.subset_bar
    yield SimpleNamespace(show=show, page=page, pick=pick, bar=bar, chosen=studies.cases_chosen)
    Jobs(window).stop()


@pytest.fixture
def click(qtbot, view):
    """Clicks a button, a table's cell or a box on a plot, and gives the cases that it leads to."""

    def click(widget, place=None):
        with qtbot.waitSignal(view.chosen) as chosen:
            if place is None:
                widget.click()
            elif isinstance(place, tuple):
                box = widget.view.visualRect(widget.view.model().index(*place))
                qtbot.mouseClick(widget.view.viewport(), Qt.LeftButton, pos=box.center())
            else:
                qtbot.mouseClick(widget.canvas.viewport(), Qt.LeftButton, pos=place.center().toPoint())
        return list(chosen.args[0]), chosen.args[1]

    return click


def accuracies(page):
    return [cells[1].text.split()[0] for cells in page.table.view.rows]


def test_it_shows_scores_and_says_what_was_left_out(view):
    page = view.page("Scores")
    assert accuracies(page) == ["80.0%", "80.0%", "40.0%"]
    assert page.status.text() == "6 of 7 cases read so far, 5 scored."
    assert "Abstained" in page.notes.text()


def test_one_split_is_scored_alone_and_training_cases_are_pointed_out(view, workspace):
    page = view.page("Scores")
    assert not view.bar.split_box.isVisible()
    view.show(workspace(splits=["train"] * 3 + ["test"] * 3 + ["val"]))
    assert "include training cases" in page.notes.text()
    view.pick(view.bar.split_box, "Split: test")
    assert (page.status.text(), page.notes.text()) == ("3 cases read, 3 scored.", "")


def test_cells_lead_to_their_cases(view, click):
    page = view.page("Scores")
    confusion = page.plot.plot
    assert click(confusion, confusion.cell_rect(0, 0))[0] == [0, 1, 5]
    assert click(confusion, confusion.cell_rect(1, 0)) == (
        [4],
        "Site: labelled C34 Lung, predicted C50 Breast",
    )
    assert click(page.table, (1, 5)) == ([1], "Site: errors fixed by context")
    assert click(page.table, (0, 4))[0] == click(page.table, (0, 5))[0] == [4]


def test_the_threshold_follows_target_number_model_and_drag(qtbot, view, click):
    panel = view.page("Scores").coverage
    assert panel.outcome.text() == "At 100.0% accuracy, 50.0% is coded (3 of 6)."
    assert panel.threshold_box.value() == 85
    assert click(panel.rest_button)[0] == [4, 5, 6]
    panel.target_box.setValue(80)
    assert "(5 of 6)" in panel.outcome.text()
    panel.model_button.click()
    assert panel.outcome.text() == "At 75.0% accuracy, 66.7% is coded (4 of 6)."
    panel.threshold_box.setValue(100)
    assert "no case is coded" in panel.outcome.text()
    viewport = panel.plot.canvas.viewport()
    qtbot.mousePress(viewport, Qt.LeftButton, pos=panel.plot.position(0.8, 0.9).toPoint())
    qtbot.mouseMove(viewport, end := panel.plot.position(0.35, 0.9).toPoint())
    qtbot.mouseRelease(viewport, Qt.LeftButton, pos=end)
    assert panel.threshold_box.value() == 95


def test_sign_offs_can_replace_the_labels(view, workspace):
    (review := workspace()).correct(0, "site", "C34")
    review.accept(0)
    view.show(review)
    view.pick(view.bar.truth_box, "Against sign-offs")
    page = view.page("Scores")
    assert accuracies(page)[0] == "0.0%"
    assert "No threshold reaches 97%" in page.coverage.outcome.text()
    assert "Reviewers saw" in page.notes.text()


def test_a_task_without_labels_says_what_to_do(view):
    view.pick(view.bar.task_box, "Grade")
    assert "Add a column of labels" in view.page("Scores").empty.text.text()
    assert list(view.page("Codes").plot.plot.figure.labels) == ["G1"]


def test_bars_count_codes_and_confidence_and_lead_to_cases(qtbot, view, click, tmp_path):
    page = view.page("Codes")
    codes, confidence = page.plot.plot, page.confidence
    codes.export(tmp_path / "codes.csv")
    assert (tmp_path / "codes.csv").read_text() == "Final code,Cases\nC50 Breast,4\nC34 Lung,1\nabstained,1\n"
    assert click(confidence, confidence.row_rect(0)) == ([0, 1], "Site: confidence 90 to 100%")
    assert click(confidence, confidence.row_rect(10))[0] == [6]
    qtbot.keyClick(codes, Qt.Key_Down)
    assert codes.hover_text == "C34 Lung\nCases: 1"
    with qtbot.waitSignal(view.chosen) as chosen:
        qtbot.keyClick(codes, Qt.Key_Return)
    assert list(chosen.args[0]) == [3]


def test_rare_codes_fold_together_with_their_errors_apart_until_all_are_asked_for(view, click, workspace):
    codes = [f"C{number:02}" for number in range(30)]
    info = replace(INFO, tasks=(Task("site", tuple(codes)),), encoder=None)
    summaries = [CaseSummary(code, 1, {"site": Answer(code, 0.9)}) for code in codes]
    summaries[-2:] = summaries[-2:][::-1]
    view.show(workspace(info, summaries, [{"site": code} for code in codes]))
    confusion = view.page("Scores").plot.plot
    assert click(confusion, confusion.cell_rect(12, 12))[0] == list(range(12, 28))
    assert click(confusion, confusion.cell_rect(12, 13))[0] == [28, 29]
    view.page("Scores").all_codes.click()
    assert len(accuracies(view.page("Scores"))) == 1, "these answers were stored without any to compare"
    assert click(confusion, confusion.cell_rect(12, 12))[0] == [12]


def test_the_counts_are_of_final_codes(view, click, workspace):
    review = workspace()
    for case, code in ((0, "C34"), (6, "C34"), (1, "")):
        review.correct(case, "site", code)
    view.show(review)
    codes = view.page("Codes").plot.plot
    counts = dict(zip(codes.figure.labels, codes.figure.measures[0].values, strict=True))
    assert counts == {"C34 Lung": 3, "C50 Breast": 2, "left blank": 1}
    assert click(codes, codes.row_rect(0))[0] == [0, 3, 6]


def test_the_table_by_class_sorts_exports_and_leads_to_cases(qtbot, view, click, tmp_path):
    table = view.page("Classes").table
    table.view.horizontalHeader().setSortIndicator(3, Qt.DescendingOrder)
    table.export_button.click()
    dialog = table.window().findChild(QFileDialog)
    with qtbot.waitSignal(dialog.ended):
        dialog.fileSelected.emit(str(tmp_path / "classes.csv"))
    assert "C34 Lung,2,1,1,0,1.0,0.5,0.66" in (tmp_path / "classes.csv").read_text()
    assert click(table, (0, 3)) == ([4], "Site: missed C34 Lung")


def test_old_figures_go_with_their_workspace(view, workspace):
    page = view.page("Scores")
    view.page("Codes")
    view.show(workspace(summaries=[]))
    assert view.page("Scores") is page
    assert (page.empty.isVisible(), page.table.isVisible()) == (True, False)


def test_a_failure_shows_in_the_tab(view, workspace):
    view.show(workspace(summaries=[CaseSummary("id", 1, {"site": Answer("C50", float("nan"))})]))
    assert "not a number" in view.page("Scores").empty.text.text()
