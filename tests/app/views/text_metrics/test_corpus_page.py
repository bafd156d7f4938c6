import csv

import pytest
from PySide6.QtCore import Qt
from sacrebleu import corpus_bleu, corpus_chrf

from casescope import score_corpus
from casescope_app.jobs import Jobs

CANDIDATES = ["the margins are all clear", "<b>no</b> tumour", "two nodes are involved here"]
REFERENCES = ["the margins are all free", "a cyst", "two nodes are involved here"]


@pytest.fixture
def page(view, settle, pick, tmp_path):
    view.mode.setCurrentIndex(1)
    for name, lines, button in (
        ("system.txt", CANDIDATES, view.corpus.next_button),
        ("truth.txt", REFERENCES, view.corpus.references.button),
    ):
        (tmp_path / name).write_text("\n".join(lines))
        pick(button.click, tmp_path / name)
    settle()
    return view.corpus


def test_corpus_scores_with_intervals(page, settle, shown, set_in_menu):
    rows = {row[0]: row[1:] for row in shown(page.scores.table)}
    assert rows["BLEU"][0] == f"{corpus_bleu(CANDIDATES, [REFERENCES]).score:.2f}"
    assert rows["chrF"][0] == f"{corpus_chrf(CANDIDATES, [REFERENCES]).score:.2f}"
    assert rows["ROUGE-1"] == ["0.6000", "0.6000", "0.6000", "95%: 0.0000 to 1.0000"]
    page.seed.setValue(7)
    set_in_menu("References", "best")
    settle()
    signature = page.scores.signature.text().replace("\u200b", "")
    assert "refs:best" in signature
    assert signature.endswith("|bs:1000|seed:7")


def test_segments_sort_and_open_as_a_pair(qtbot, view, page, shown):
    table = page.segments.table
    table.setCurrentIndex(table.model().index(0, 1))
    qtbot.keyClick(table, "s")
    assert [row[0] for row in shown(table)] == ["2", "1", "3"]
    assert "&lt;b&gt;" in table.model().index(0, 6).data(Qt.ItemDataRole.ToolTipRole)
    qtbot.keyClick(table, "s")
    assert [row[0] for row in shown(table)] == ["3", "1", "2"]
    qtbot.keyClick(table, Qt.Key.Key_Return)
    assert view.pair.isVisible()
    assert view.pair.panes.texts() == [CANDIDATES[2], REFERENCES[2]]


def test_export_writes_every_segment_but_never_over_an_input(page, settle, pick, tmp_path):
    pick(page.segments.export_button.click, tmp_path / "segments.csv")
    settle()
    rows = list(csv.DictReader((tmp_path / "segments.csv").read_text().splitlines()))
    assert [(row["candidate"], row["rouge1_recall"]) for row in rows] == list(
        zip(CANDIDATES, ["0.8", "0.0", "1.0"], strict=True)
    )
    page.export(tmp_path / "truth.txt")
    settle()
    assert "also an input" in page.banner.text()
    assert (tmp_path / "truth.txt").read_text().splitlines() == REFERENCES


def test_unequal_line_counts_are_an_error_that_leaves_no_stale_score(page, settle, tmp_path):
    (tmp_path / "truth.txt").write_text("one line\n")
    page.score_button.click()
    settle()
    assert "unequal numbers of lines: 3 in" in page.banner.text()
    assert not page.scores.isVisible()
    assert not page.segments.export_button.isVisible()


def test_a_second_system_is_tested_and_its_differences_come_first(view, page, settle, shown, pick, tmp_path):
    other = [CANDIDATES[0], "a cyst", "two nodes are involved"]
    (tmp_path / "other.txt").write_text("\n".join(other))
    pick(page.versus.button.click, tmp_path / "other.txt")
    settle()
    own, theirs = (corpus_chrf(system, [REFERENCES]).score for system in (CANDIDATES, other))
    p_value = score_corpus(CANDIDATES, REFERENCES, versus=other).versus.p_values["chrf"]
    rows = {row[0]: row[1:] for row in shown(page.scores.table)}
    assert rows["chrF"] == [
        f"{own:.2f}",
        f"{theirs:.2f}",
        f"{own - theirs:+.2f}",
        f"{p_value:.4f}",
        "Not clear",
    ]
    assert [row[0] for row in shown(page.segments.table)] == ["2", "3", "1"]
    assert (
        page.segments.texts.toPlainText() == "Candidate: <b>no</b> tumour\nVersus: a cyst\nReference: a cyst"
    )
    page.segments.versus_button.click()
    assert view.pair.panes.texts() == ["a cyst", "a cyst"]

    (remove,) = page.versus.names.actions()
    remove.trigger()
    settle()
    assert [row[0] for row in shown(page.segments.table)] == ["1", "2", "3"]
    assert shown(page.scores.table)[0][-1].startswith("95%")


def test_columns_of_one_table_are_chosen_from_menus(view, settle, shown, pick, tmp_path):
    def tick(picker, name):
        next(action for action in picker.column_menu.actions() if action.data() == name).trigger()
        settle()

    page = view.corpus
    view.mode.setCurrentIndex(1)
    with (tmp_path / "results.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(
            [("R&D", "a", "b"), *zip(CANDIDATES, REFERENCES, REFERENCES[::-1], strict=True)]
        )
    pick(page.candidate.button.click, tmp_path / "results.csv")
    settle()
    tick(page.references, "a")
    assert page.banner.remedy_button.text() == "Choose the column"
    tick(page.candidate, "b")
    tick(page.candidate, "R&D")
    tick(page.references, "b")
    rows = {row[0]: row[1] for row in shown(page.scores.table)}
    without_markup = [CANDIDATES[0], "no tumour", CANDIDATES[2]]
    assert rows["BLEU"] == f"{corpus_bleu(without_markup, [REFERENCES, REFERENCES[::-1]]).score:.2f}"

    (tmp_path / "plain.txt").write_text("no columns")
    pick(page.candidate.button.click, tmp_path / "plain.txt")
    settle()
    assert not any(picker.columns or picker.column_button.isVisible() for picker in page.pickers.values())
    assert not page.scores.isVisible()


def test_scoring_can_be_cancelled(page):
    page.score_button.click()
    assert page.next_button.text() == "Cancel"
    page.next_button.click()
    assert not Jobs(page).is_busy()
    assert page.banner.text() == "Scoring was cancelled."


def test_empty_files_are_explained(page, settle, tmp_path):
    for name in ("system.txt", "truth.txt"):
        (tmp_path / name).write_text("")
    page.score_button.click()
    settle()
    assert "at least one segment, and there is none" in page.banner.text()
