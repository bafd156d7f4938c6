import csv

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit
from sacrebleu import corpus_bleu

CANDIDATES = ["the margins are all clear", "<b>no</b> tumour", "two nodes are involved here"]
REFERENCES = ["the margins are all free", "a cyst", "two nodes are involved here"]


def pick(page, button, path):
    button.click()
    (dialog,) = (dialog for dialog in page.findChildren(QFileDialog) if dialog.isVisible())
    dialog.setDirectory(str(path.parent))
    dialog.findChild(QLineEdit, "fileNameEdit").setText(path.name)
    dialog.accept()


@pytest.fixture
def page(view, settle, tmp_path):
    view.mode.setCurrentText("Corpus files")
    for name, lines, button in (
        ("system.txt", CANDIDATES, view.corpus.candidate_button),
        ("truth.txt", REFERENCES, view.corpus.references_button),
    ):
        (tmp_path / name).write_text("\n".join(lines))
        pick(view.corpus, button, tmp_path / name)
    settle()
    return view.corpus


def test_corpus_scores_with_intervals(view, page, settle, shown):
    rows = {row[0]: row[1:] for row in shown(page.scores.table)}
    assert rows["BLEU"][0] == f"{corpus_bleu(CANDIDATES, [REFERENCES]).score:.2f}"
    assert rows["ROUGE-1"] == ["0.6000", "0.6000", "0.6000", "95%: 0.0000 to 1.0000"]
    page.seed.setValue(7)
    view.settings_bar.set_value("references", "best")
    settle()
    signature = page.scores.signature.text().replace("\u200b", "")
    assert "refs:best" in signature
    assert signature.endswith("|bs:1000|seed:7")


def test_segments_sort_and_open_as_a_pair(qtbot, view, page, shown):
    table = page.segments
    table.setCurrentIndex(table.model().index(0, 1))
    (sort,) = table.actions()
    sort.trigger()
    assert [row[0] for row in shown(table)] == ["2", "1", "3"]
    assert "&lt;b&gt;" in table.model().index(0, 5).data(Qt.ItemDataRole.ToolTipRole)
    sort.trigger()
    assert [row[0] for row in shown(table)] == ["3", "1", "2"]
    qtbot.keyClick(table, Qt.Key.Key_Return)
    assert view.pair.isVisible()
    assert view.pair.panes.texts() == [CANDIDATES[2], REFERENCES[2]]


def test_export_writes_every_segment_but_never_over_an_input(page, settle, tmp_path):
    pick(page, page.export_button, tmp_path / "segments.csv")
    settle()
    rows = list(csv.DictReader((tmp_path / "segments.csv").read_text().splitlines()))
    assert [(row["candidate"], row["rouge1_recall"]) for row in rows] == list(
        zip(CANDIDATES, ["0.8", "0.0", "1.0"], strict=True)
    )
    page.export(tmp_path / "truth.txt")
    settle()
    assert "one of the scored files" in page.messages.banner.text()
    assert (tmp_path / "truth.txt").read_text().splitlines() == REFERENCES


def test_unequal_line_counts_are_an_error_that_leaves_no_stale_score(page, settle, tmp_path):
    (tmp_path / "truth.txt").write_text("one line\n")
    page.score_button.click()
    settle()
    assert "unequal numbers of lines: 3 in" in page.messages.banner.text()
    assert not page.scores.table.rows
    assert not page.export_button.isEnabled()


def test_scoring_can_be_cancelled(page):
    page.score_button.click()
    page.cancel_button.click()
    assert not page.is_busy()
    assert page.scores.explanation.text() == "Scoring was cancelled."
