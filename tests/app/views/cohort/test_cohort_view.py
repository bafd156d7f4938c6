from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from casescope.cases import Case, Cohort, Report
from casescope.model_info import ModelInfo, Task
from casescope.results import ABSTAINED, Answer, CaseSummary
from casescope.workspace.files import new_scratch_path
from casescope_app.jobs import Jobs
from casescope_app.views.cohort import CohortView
from casescope_app.views.cohort.view import CLASSES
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
def view(qtbot, settle, workspace):
    widget = CohortView()
    qtbot.addWidget(widget)
    widget.resize(1050, 640)
    widget.set_workspace(workspace())
    widget.show()
    settle(widget)
    yield widget
    Jobs(widget).stop()


@pytest.fixture
def click(qtbot, view):
    """Clicks a button, or a box on a plot, and gives the cases that it leads to with their caption."""

    def click(widget, box=None):
        with qtbot.waitSignal(view.cases_chosen) as chosen:
            if box is None:
                widget.click()
            else:
                qtbot.mouseClick(widget.canvas.viewport(), Qt.LeftButton, pos=box.center().toPoint())
        return list(chosen.args[0]), chosen.args[1]

    return click


def test_it_shows_scores_and_says_what_was_left_out(view):
    assert [cells[1].text()[:5] for cells in view.scores.table.values()] == ["80.0%", "80.0%", "40.0%"]
    assert view.status.text() == "6 of 7 cases read so far. 5 scored."
    assert "Abstained" in view.notes.text()


def test_one_split_is_scored_alone_and_training_cases_are_pointed_out(view, settle, workspace):
    assert not view.split_box.isVisible()
    view.set_workspace(workspace(splits=["train"] * 3 + ["test"] * 3 + ["val"]))
    settle(view)
    assert "include training cases" in view.notes.text()
    view.split_box.setCurrentText("Split: test")
    view.split_box.activated.emit(1)
    settle(view)
    assert view.status.text() == "3 cases read. 3 scored."
    assert (list(view.evaluation.scored), view.notes.text()) == ([3, 4, 5], "")


def test_cells_and_buttons_lead_to_their_cases(qtbot, view, click):
    confusion = view.scores.confusion
    assert click(confusion, confusion.cell_rect(0, 0))[0] == [0, 1, 5]
    assert click(confusion, confusion.cell_rect(1, 0)) == (
        [4],
        "Site: labelled C34 Lung, predicted C50 Breast",
    )
    assert click(view.scores.fixed_button) == ([1], "Site: errors fixed by context")
    assert click(view.scores.broken_button)[0] == click(view.scores.errors_button)[0] == [4]
    with qtbot.waitSignal(view.cases_chosen) as chosen:
        view.scores.reliability.x_chosen.emit(0.97)
    assert (list(chosen.args[0]), chosen.args[1]) == ([0, 1], "Site: confidence 90 to 100%")
    with qtbot.assertNotEmitted(view.cases_chosen):
        confusion.cell_chosen.emit(0, 1)


def test_the_threshold_follows_target_number_model_and_drag(qtbot, view, click):
    panel = view.scores.coverage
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


def test_reviewed_values_replace_labels_and_updates_are_not_lost(view, settle, workspace):
    view.set_workspace(review := workspace())
    view.mode_box.setCurrentIndex(1)
    review.correct(0, "site", "C34")
    view.set_workspace(review)
    settle(view)
    assert view.evaluation.with_context.accuracy.value == 0
    assert "No threshold reaches 97%" in view.scores.coverage.outcome.text()
    assert "Reviewers saw" in view.notes.text()


def test_a_task_without_labels_shows_its_spread(qtbot, view, settle):
    with qtbot.waitSignal(view.task_chosen) as chosen:
        qtbot.keyClick(view.task_box, Qt.Key_Down)
    settle(view)
    assert chosen.args == ["grade"]
    assert view.spread.isVisible()
    assert "None has a label" in view.status.text()
    with qtbot.assertNotEmitted(view.task_chosen):
        view.set_task("site")
        settle(view)
    assert view.scores.isVisible()


def test_bars_count_codes_and_confidence_and_lead_to_cases(qtbot, view, settle, click, tmp_path):
    view.mode_box.setCurrentIndex(2)
    settle(view)
    codes, confidence = view.spread.codes, view.spread.confidence
    codes.export(tmp_path / "codes.csv")
    assert (tmp_path / "codes.csv").read_text() == "Final code,Cases\nC50 Breast,4\nC34 Lung,1\nabstained,1\n"
    assert click(confidence, confidence.row_rect(0)) == ([0, 1], "Site: confidence 90 to 100%")
    assert click(confidence, confidence.row_rect(10))[0] == [6]
    qtbot.keyClick(codes, Qt.Key_Down)
    assert codes.hover_text == "C34 Lung\nCases: 1"
    with qtbot.waitSignal(view.cases_chosen) as chosen:
        qtbot.keyClick(codes, Qt.Key_Return)
    assert list(chosen.args[0]) == [3]


def test_rare_codes_fold_together_with_their_errors_apart_until_all_are_asked_for(
    view, settle, click, workspace
):
    codes = [f"C{number:02}" for number in range(30)]
    info = replace(INFO, tasks=(Task("site", tuple(codes)),), encoder=None)
    summaries = [CaseSummary(code, 1, {"site": Answer(code, 0.9)}) for code in codes]
    summaries[-2:] = summaries[-2:][::-1]
    view.set_workspace(workspace(info, summaries, [{"site": code} for code in codes]))
    settle(view)
    confusion = view.scores.confusion
    assert click(confusion, confusion.cell_rect(12, 12))[0] == list(range(12, 28))
    assert click(confusion, confusion.cell_rect(12, 13))[0] == [28, 29]
    confusion.all_codes_box.click()
    assert click(confusion, confusion.cell_rect(12, 12))[0] == [12]
    assert not view.scores.fixed_button.isVisible()
    assert "stored without the last report alone" in view.notes.text()


def test_the_counts_are_of_final_codes(view, settle, click, workspace, tmp_path):
    view.set_workspace(review := workspace())
    review.correct(0, "site", "C34")
    review.correct(6, "site", "C34")
    review.correct(1, "site", "")
    view.mode_box.setCurrentIndex(2)
    settle(view)
    view.spread.codes.export(tmp_path / "codes.csv")
    assert (tmp_path / "codes.csv").read_text().splitlines()[1:] == [
        "C34 Lung,3",
        "C50 Breast,2",
        "left blank,1",
    ]
    assert click(view.spread.codes, view.spread.codes.row_rect(0))[0] == [0, 3, 6]


def test_the_table_by_class_sorts_exports_and_leads_to_cases(qtbot, view, tmp_path):
    view.pages.setCurrentIndex(CLASSES)
    table = view.classes.view
    table.sortByColumn(3, Qt.DescendingOrder)
    view.classes.export_button.click()
    dialog = view.classes.findChild(QFileDialog)
    with qtbot.waitSignal(dialog.ended):
        dialog.fileSelected.emit(str(tmp_path / "classes.csv"))
    assert (tmp_path / "classes.csv").read_text().splitlines()[1].startswith("C34 Lung,2,1,1,0,1.0,0.5,0.66")
    table.setCurrentIndex(table.model().index(0, 3))
    with qtbot.waitSignal(view.cases_chosen) as chosen:
        qtbot.keyClick(table, Qt.Key_Return)
    assert (list(chosen.args[0]), chosen.args[1]) == ([4], "Site: missed C34 Lung")


def test_old_figures_go_at_once_and_a_hidden_tab_scores_nothing(view, settle, workspace):
    view.hide()
    view.set_workspace(workspace(summaries=[]))
    assert view.evaluation is None
    assert not Jobs(view).is_busy()
    view.show()
    settle(view)
    assert view.message.isVisible()
    view.set_workspace(None)
    assert view.task_box.count() == 0


def test_a_failure_shows_in_the_tab(view, settle, workspace):
    broken = CaseSummary("id", 1, {"site": Answer("C50", float("nan"))})
    view.set_workspace(workspace(summaries=[broken]))
    settle(view)
    assert "not a number" in view.message.text()
