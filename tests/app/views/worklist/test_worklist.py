import json
from contextlib import closing

import pytest
from PySide6.QtCore import Qt

from casescope.cases import Report
from casescope.workspace.reports import paste_report
from casescope_app.control.selection import Presentation
from casescope_app.jobs import Jobs
from casescope_app.views.worklist import worklist as worklist_module
from casescope_app.views.worklist.filters import LEAST_SURE
from casescope_app.views.worklist.worklist import Worklist
from tests.core.workspace import samples

BREAST, LUNG, COLON = [0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]
LEAST_SURE_FIRST = sorted(range(12), key=samples.SITE_CONFIDENCE.__getitem__)


@pytest.fixture
def review(tmp_path):
    with closing(samples.coded_review(tmp_path / "work.casescope")) as review:
        yield review


@pytest.fixture
def worklist(qtbot, review, monkeypatch):
    monkeypatch.setattr(worklist_module, "_TYPING_PAUSE_MS", 1)
    monkeypatch.setattr(worklist_module, "_REARRANGE_MS", 1)
    widget = Worklist()
    qtbot.addWidget(widget)
    widget.resize(310, 500)
    widget.show()
    widget.present(Presentation(for_research=True))
    widget.set_task("site")
    widget.set_review(review)
    qtbot.waitUntil(lambda: not Jobs(widget).is_busy())
    yield widget
    Jobs(widget).stop()


@pytest.fixture
def shown(qtbot, worklist):
    def settled():
        qtbot.waitUntil(lambda: not Jobs(worklist).is_busy())
        return worklist.rows.indices.tolist()

    return settled


@pytest.fixture
def chosen(worklist):
    indices = []
    worklist.case_chosen.connect(indices.append)
    return indices


def test_a_row_has_the_diagnosis_and_under_it_what_is_left_to_do(worklist, review):
    worklist.present(Presentation())
    review.accept(0)
    review.correct(1, "site", "C50")
    review.comment(1, "<b>odd")
    worklist.refresh([0, 1])
    assert [(each.name, each.note, each.mark) for each in (worklist.rows[at] for at in (0, 1, 3))] == [
        ("1", "accepted", "✓"),
        ("2", "edited", "✎"),
        ("4", "fails a check", "▲"),
    ]
    assert worklist.rows[1].diagnosis == "Breast · Adenocarcinoma"
    assert "&lt;b&gt;odd" in worklist.list.index_at(1).data(Qt.ItemDataRole.ToolTipRole)


def test_in_research_a_row_has_the_selected_tasks_answer(worklist):
    assert (worklist.rows[1].note, worklist.rows[1].mark, worklist.rows[7].mark) == ("C34 60%", "◆", "✗")
    worklist.set_task("laterality")
    assert worklist.rows[2].note == "not applicable"


def test_the_filters_in_view_count_their_cases(qtbot, worklist, review, shown):
    review.accept(0)
    worklist.present(Presentation())
    shown()
    to_do, check, everything = worklist.filters.chips
    assert (to_do.text(), everything.text(), worklist.count_label.text()) == (
        "To do 11",
        "All 12",
        "1 of 12 signed off",
    )
    qtbot.mouseClick(check, Qt.MouseButton.LeftButton)
    assert (3 in shown(), check.text()) == (True, f"Check {len(shown())}")


@pytest.mark.parametrize(
    ("scope", "text", "expected"),
    [
        ("All", "egfr", [1]),
        ("All", "ADENOCARCINOMA margins", COLON),
        ("All", '"ductal carcinoma"', BREAST),
        ("All", '"carcinoma ductal"', []),
        ("All", "12", [11]),
        ("All", "c34", [1, 3, 4, 7, 10]),
        ("Code", "C509", [0, 6, 9]),
        ("Code", "lung", [1, 3, 4, 7, 10]),
        ("Code", "lobular", []),
        ("Id", "1", [0, 9, 10, 11]),
        ("Text", "8500", []),
        ("Text", "adeno", sorted(LUNG + COLON)),
        ("Text", "NOT lung OR", []),
        ("Text", 'lung* "right lung', LUNG),
        ("All", "' ; -- %", []),
    ],
)
def test_search(qtbot, worklist, shown, scope, text, expected):
    worklist.filters.choose("scope", scope)
    qtbot.keyClicks(worklist.filters.search, text)
    assert shown() == expected
    assert worklist.count_label.text() == f"{len(expected)} listed · 12 cases"
    qtbot.keyClick(worklist.filters.search, Qt.Key.Key_Escape)
    assert shown() == list(range(12))


def test_filters_by_state(worklist, review, shown):
    review.accept(0)
    review.correct(2, "histology", "8500")
    review.accept(2)
    review.accept(5)
    samples.add_report(review, 5)
    review.flag(6)
    review.comment(8, "note")
    worklist.refresh()
    for state, expected in {
        "Unreviewed": [1, 3, 4, 6, 7, 8, 9, 10, 11],
        "Signed off": [0, 2],
        "Corrected": [2],
        "Flagged": [6],
        "In doubt": [5],
        "Has a comment": [8],
        "Abstained": [4],
        "Changed by context": [1],
        "Differs from its label": [7],
        "Fails a check": [3],
    }.items():
        worklist.filters.choose("state", state)
        assert shown() == expected, state


def test_the_confidence_filter_follows_the_task(worklist, shown):
    worklist.filters.choose("confidence", "97% or more")
    assert shown() == [0, 4, 8, 11]
    worklist.filters.choose("confidence", "Below 70%")
    assert shown() == [1, 3, 9]
    worklist.set_task("histology")
    assert shown() == [1, 3, 9]
    for choice in ("Any", "Below 70%"):
        worklist.filters.choose("confidence", choice)
    assert shown() == [4]


def test_least_sure_first_is_one_step(worklist, shown, chosen):
    worklist.sort_least_sure_first()
    assert (shown(), chosen) == (LEAST_SURE_FIRST, [3])
    worklist.set_task("laterality")
    assert shown() == LEAST_SURE_FIRST, "a look at another task does not reorder the work"
    worklist.sort_least_sure_first()
    assert shown()[-4:] == COLON
    worklist.select(3)
    worklist.filters.choose("order", "Arrival")
    assert (shown(), worklist.current) == (list(range(12)), 3)


def test_the_orders(worklist, review, shown):
    worklist.filters.choose("order", "The selected task's code")
    assert shown() == COLON + LUNG + BREAST
    worklist.filters.choose("order", "Case id")
    assert shown() == list(range(12)), "10 comes after 9"
    worklist.filters.choose("order", "Most reports first")
    assert shown()[0] == 1
    review.accept(0)
    review.flag(5)
    worklist.refresh([0, 5])
    worklist.filters.choose("order", "State")
    assert (shown()[0], shown()[-1]) == (5, 0)


def test_only_the_user_chooses_a_case(qtbot, worklist, chosen):
    worklist.select(10)
    assert chosen == []
    for step in (+1, +1, -1):
        worklist.step(step)
    qtbot.keyClick(worklist.list, Qt.Key.Key_Up)
    qtbot.keyClick(worklist.list, "2")
    assert chosen == [11, 10, 9]
    cell = worklist.list.visualRect(worklist.list.currentIndex()).center()
    qtbot.mouseClick(
        worklist.list.viewport(), Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier, cell
    )
    assert worklist.list.current == 9


def test_enter_in_the_search_opens_the_first_match(qtbot, worklist, shown, chosen):
    worklist.focus_search()
    qtbot.keyClicks(worklist.filters.search, "sigmoid\r")
    assert (shown(), chosen) == (COLON, [2])
    assert worklist.focusWidget() is worklist.list


def test_the_open_case_stays_listed_until_it_is_left(worklist, review, shown):
    worklist.filters.choose("state", "Unreviewed")
    worklist.select(1)
    review.accept(1)
    worklist.refresh([1])
    assert 1 in shown()
    worklist.step(+1)
    worklist.refresh([])
    assert (1 in shown(), worklist.current) == (False, 2)
    worklist.select(1)
    assert 1 in shown()


def test_the_next_case_to_review_skips_finished_ones_and_goes_round(worklist, review, shown, chosen):
    worklist.show_only([0, 1, 2, 3], "Some cases")
    shown()
    review.accept(0)
    review.flag(3)
    worklist.select(2)
    review.accept(2)
    assert worklist.select_next_to_review()
    review.accept(1)
    assert not worklist.select_next_to_review()
    assert chosen == [0, 1]


def test_show_only_clears_the_filters_and_has_a_way_back(qtbot, worklist, shown, chosen):
    worklist.filters.choose("state", "Flagged")
    worklist.show_only([7, 4], "Labelled C50, coded C34")
    assert (shown(), chosen, worklist.subset_banner.text()) == ([4, 7], [4], "Labelled C50, coded C34")
    qtbot.mouseClick(worklist.subset_banner.remedy_button, Qt.MouseButton.LeftButton)
    assert (len(shown()), worklist.current) == (12, 4)


def test_the_selection_holds_still_while_answers_stream_in(worklist, shown, chosen, tmp_path):
    review = samples.new_review(tmp_path / "many.casescope", samples.cohort(300))
    worklist.set_review(review)
    review.set_model(samples.MODEL)
    worklist.refresh()
    assert worklist.rows[0].diagnosis == "…"
    summaries = samples.summaries(review.cases.values())
    worklist.refresh(review.add_summaries(summaries[:100]))
    worklist.restore({"order": LEAST_SURE})
    shown()
    worklist.select(5)
    height = worklist.list.visualRect(worklist.list.currentIndex()).top()
    worklist.refresh(review.add_summaries(summaries[100:]))
    assert shown() == sorted(range(300), key=lambda index: samples.SITE_CONFIDENCE[index % 12])
    assert worklist.rows[worklist.list.current].name == "6"
    assert worklist.list.visualRect(worklist.list.currentIndex()).top() == height
    assert chosen == []


def test_a_pasted_case_is_listed_and_searched(qtbot, worklist, review, shown):
    qtbot.keyClicks(worklist.filters.search, "sarcoma")
    assert shown() == []
    worklist.refresh(paste_report(review, "new", Report("", "Sarcoma"))[:1])
    assert shown() == [12]


def test_settings_come_back_and_strange_ones_are_ignored(worklist, review, shown):
    worklist.filters.search.setText("breast")
    worklist.filters.choose("confidence", "Below 97%")
    worklist.sort_least_sure_first()
    settings = json.loads(json.dumps(worklist.settings()))
    worklist.set_review(review)
    assert len(shown()) == 12
    worklist.restore(settings)
    assert (shown(), LEAST_SURE in worklist.filters.others.text()) == ([3, 9, 6], True)
    worklist.restore({"state": 7, "sort_by": "colour"})
    assert shown() == list(range(12))
    worklist.set_review(None)
    worklist.refresh()
    assert (shown(), worklist.select_next_to_review()) == ([], False)
