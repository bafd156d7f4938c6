"""The research pages give the API's numbers, and their numbers lead to their cases."""

import gc
import sys

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

import casescope
from casescope.checkpoints.model_file import write_model
from casescope.model_source import ModelSource
from casescope_app import application
from casescope_app.preferences import Preferences
from casescope_app.tabs import ATTENTION, CASE, COHORT
from casescope_app.window import MainWindow
from tests.builders import predictor_for, random_case, varied_model


@pytest.fixture
def lab(launch, tmp_path):
    lines = ["case_id,report_no,text,site,ward"]
    for number in range(24):
        for position, report in enumerate(random_case(number, 1 + number % 4).reports):
            lines.append(
                f"c{number},{position + 1},{report.text},{('C18', 'C34', 'C50')[number % 3]},w{number % 2}"
            )
    (tmp_path / "cases.csv").write_text("\n".join(lines))
    for seed in (3, 1):
        write_model(varied_model(seed=seed), tmp_path / f"{seed}.safetensors")
    app = launch(tmp_path / "cases.csv", model=ModelSource(tmp_path / "3.safetensors"))
    app.cohort = casescope.read_cohort(tmp_path / "cases.csv")
    app.model = casescope.load_model(tmp_path / "3.safetensors", "cpu")
    app.study = casescope.CohortStudy(app.model, app.cohort)
    app.window.tabs.go_to(ATTENTION)
    return app


def texts(table):
    return [[cell.text for cell in row] for row in getattr(table, "view", table).rows]


def click_cell(app, table, row, column):
    app.click(table.view.viewport(), table.view.visualRect(table.view.model().index(row, column)).center())
    return app.listed


def test_what_if_ablation_and_phrases(lab):
    page, expected = lab.open_page(COHORT, "What if"), lab.study.what_if(keep_last=1)
    lab.click(page.button)
    assert "something to change" in page.empty.text.text()
    page.keep_box.setValue(1)
    page.button.click()
    page.button.click()
    lab.settle()
    assert (page.status.text(), page.result) == ("Cancelled.", None)
    lab.click(page.button)
    assert texts(page.table) == texts(expected.table())
    assert click_cell(lab, page.table, 0, 1) == list(expected.tasks["site"].changed)
    assert lab.window.tabs.currentIndex() == CASE

    page = lab.open_page(COHORT, "Ablation")
    lab.click(page.button)
    heatmap = page.plot.plot
    assert heatmap.figure.caption.startswith("random, n = 24 cases")
    changed = [list(tasks["site"].changed) for tasks in lab.study.head_ablation("isolate").heads]
    head = changed.index(max(changed, key=len))
    lab.click(heatmap.canvas.viewport(), heatmap.cell_rect(0, head).center().toPoint())
    assert lab.listed == changed[head]

    page = lab.open_page(COHORT, "Reports seen")
    lab.click(page.button)
    lab.click(
        page.plot.plot.canvas.viewport(),
        page.plot.plot.position(0, page.plot.plot.figure.series[0].y[0]).toPoint(),
    )
    assert lab.listed == list(lab.study.reports_seen().tasks["site"][0].wrong_after)

    page = lab.open_page(COHORT, "Phrases")
    lab.click(page.button)
    expected = lab.study.phrases("site", page.class_box.value())
    assert texts(page.table)[:5] == texts(expected.table())[:5]
    assert click_cell(lab, page.table, 0, 2) == list(expected.phrases[0].cases)


def test_the_cohort_tab_follows_the_filter_and_slices_by_a_column(lab):
    page = lab.open_page(COHORT, "Slices")
    lab.pick(page.by_box, page.by_box.findText("ward"))
    expected = casescope.evaluate(lab.model, lab.cohort, by="ward").slices
    assert [row[3:] for row in texts(page.table)] == [
        [cell.text for cell in each.tasks["site"].with_context.cells()] for each in expected.values()
    ]
    what_if = lab.open_page(COHORT, "What if")
    what_if.shuffle_box.click()
    lab.click(what_if.button)

    lab.window.worklist.focus_search()
    lab.type("c2")
    lab.settle()
    assert lab.listed == [2, 20, 21, 22, 23]
    assert "have changed since" in what_if.status.text()
    lab.click(what_if.button)
    assert what_if.status.text() == "random, n = 5 cases (filtered)"


def test_two_models_side_by_side(lab, tmp_path):
    page, other = lab.open_page(COHORT, "Two models"), casescope.load_model(tmp_path / "1.safetensors", "cpu")
    page.open_second(tmp_path / "cases.csv")
    lab.settle()
    assert "cases.csv" in page.empty.text.text()
    lab.pick(page.model_box, 0)
    lab.answer_file_dialog(tmp_path / "1.safetensors")
    expected = casescope.compare(lab.model, other, lab.cohort)
    assert texts(page.table) == texts(expected.table())
    click_cell(lab, page.disagreements, 1, 0)
    second = expected.disagreements["site"][1]
    assert lab.state.case.id == second.case_id
    one, two, difference = (each.figure for each in page.side_by_side.maps)
    assert (second.first in one.title, second.second in two.title) == (True, True)
    assert difference.values == pytest.approx(one.values - two.values, abs=1e-6, nan_ok=True)
    assert len({each.shading.limit for each in page.side_by_side.texts}) == 1

    lab.window.appearance.present(hides_identifiers=True)
    lab.settle()
    assert texts(page.disagreements)[1][0] == f"Case {second.case + 1}"
    assert page.side_by_side.maps[0].figure.caption.startswith("This case")
    lab.session.open_model(ModelSource(tmp_path / "1.safetensors"))
    lab.settle()
    assert not page.table.isVisible()


def test_leave_one_out_and_similar_cases_follow_the_open_case(lab):
    page = lab.open_page(ATTENTION, "Leave one out")
    assert "one report" in page.empty.text.text()
    lab.session.choose_case(3)
    lab.settle()
    assert lab.study.leave_out_of(lab.cohort.cases[3], "site").remarks()[0] in page.notes.text()
    page = lab.open_page(ATTENTION, "Leave one out, cohort")
    lab.click(page.button)
    assert texts(page.table) == texts(lab.study.leave_out().table())

    nearest = lab.study.similar(lab.cohort.cases[3], "site").neighbours[0]
    lab.session.review.correct(nearest.case, "site", "C34")
    page = lab.open_page(ATTENTION, "Similar cases")
    assert texts(page.table)[0][2:] == [nearest.answer, nearest.label, "edited", "C34"]
    assert click_cell(lab, page.table, 0, 0) == [nearest.case]


def test_show_opens_what_is_in_memory_and_gives_the_process_back(qapp, tmp_path, monkeypatch):
    monkeypatch.setattr(application, "Preferences", lambda: Preferences(tmp_path))
    model, cases = predictor_for(varied_model()), [random_case(seed) for seed in range(3)]
    before, seen, timer = (sys.excepthook, sys.getswitchinterval(), gc.isenabled()), [], QTimer()

    def look():
        window = next(each for each in QApplication.topLevelWidgets() if isinstance(each, MainWindow))
        if not window.is_busy():
            timer.stop()
            seen.extend(window.session.review.summaries.values() if window.session.review else ())
            window.close()

    timer.timeout.connect(look)
    timer.start(20)
    casescope.show(model, cases)
    assert [each.answers["site"].label for each in seen] == [
        model.predict(case).answers[-1]["site"].label for case in cases
    ]
    assert (sys.excepthook, sys.getswitchinterval(), gc.isenabled()) == before
    assert not list(tmp_path.rglob("*.casescope"))
