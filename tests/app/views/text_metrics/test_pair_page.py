import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QTextCursor
from PySide6.QtWidgets import QToolButton
from sacrebleu import sentence_chrf

from casescope_app.views.text_metrics import pair_page
from casescope_app.widgets import theme

CONTROL = Qt.KeyboardModifier.ControlModifier


def marked(editor, kind):
    """The marked stretches, read back from Qt's document."""
    cursor, stretches = QTextCursor(editor.document()), []
    for start, end in editor.marks.get(kind, ()):
        cursor.setPosition(int(start))
        cursor.setPosition(int(end), QTextCursor.MoveMode.KeepAnchor)
        stretches.append(cursor.selectedText())
    return stretches


def chosen(view):
    """The selected score's row, by the titles of its columns."""
    table = view.pair.scores.table
    cells = zip(table.table.header, table.rows[table.chosen_row], strict=True)
    return {title.strip(): cell.text.strip() for title, cell in cells}


@pytest.fixture
def choose(view, settle):
    def select(title):
        settle()
        table = view.pair.scores.table
        table.selectRow([row[0].text.strip() for row in table.rows].index(title))
        settle()

    return select


def test_typing_scores_and_highlights(qtbot, view, settle, shown):
    candidate, reference = view.pair.panes.editors
    qtbot.keyClicks(candidate, "no mass seen")
    settle()
    assert shown(view.pair.scores.table)[0] == [
        "ROUGE-1",
        "0.0000",
        "0.0000",
        "–",
        "The reference has no word",
    ]
    qtbot.keyClicks(reference, "No mass")
    settle()
    assert shown(view.pair.scores.table)[0] == ["ROUGE-1", "0.8000", "0.6667", "1.0000", "P 2/3, R 2/2"]
    assert shown(view.pair.scores.table)[-1][-1] == "Left out (effective order)"
    assert (marked(candidate, "matched"), marked(reference, "matched")) == (["no", "mass"], ["No", "mass"])
    view.set_texts("", [])
    settle()
    assert not view.pair.scores.isVisible()


def test_chrf_marks_the_characters_that_match_its_best_reference(view, choose, shown):
    view.set_texts("🙂 two lesions", ["no mass", "a lesion"])
    choose("chrF")
    expected = sentence_chrf("🙂 two lesions", ["no mass", "a lesion"])
    assert chosen(view)["Score"] == f"{expected.score:.2f}"
    assert [marked(editor, "matched") for editor in view.pair.panes.editors] == [["lesion"], [], ["lesion"]]
    assert ["lesion", "1", "1", "1", "0", "0"] in shown(view.pair.ngrams.table)


def test_documents_open_as_their_text(view, settle, pick, tmp_path):
    open_candidate, open_reference = view.pair.open_button.menu().actions()
    (tmp_path / "draft.rtf").write_text(r"{\rtf1\ansi No {\b mass}}")
    (tmp_path / "signed.jsonl").write_text('{"id": 1, "text": "No mass"}\n')
    (tmp_path / "unclear.csv").write_text("old,new\nno mass is seen here,no mass was seen here\n")
    pick(open_candidate.trigger, tmp_path / "draft.rtf")
    pick(open_reference.trigger, tmp_path / "signed.jsonl")
    settle()
    pick(open_candidate.trigger, tmp_path / "unclear.csv")
    settle()
    assert [text.strip() for text in view.pair.panes.texts()] == ["No mass", "No mass"]
    assert "Corpus files" in view.pair.banner.text()


def test_the_worked_examples(view, settle, shown):
    clipping, recall = view.pair.examples.actions()
    clipping.trigger()
    settle()
    assert chosen(view)["Working"] == "2/7 clipped, 7/7 unclipped"
    assert marked(view.pair.panes.editors[0], "clipped") == ["the"] * 5
    view.pair.ngrams.filter.setCurrentText("Clipped")
    assert shown(view.pair.ngrams.table) == [["the", "7", "2", "2", "5", "0"]]
    recall.trigger()
    settle()
    assert chosen(view)["Working"] == "P 4/6, R 4/5"
    assert marked(view.pair.panes.editors[0], "matched") == ["the cat was", "under the bed"]
    view.pair.ngrams.filter.setCurrentText("Missed")
    assert [row[0] for row in shown(view.pair.ngrams.table)] == ["was under"]
    assert view.pair.banner.isHidden()


def test_replaced_texts_can_be_restored(view):
    view.set_candidate("mine")
    view.add_reference("first")
    view.add_reference("second")
    view.set_texts("other", ["texts"])
    view.pair.banner.remedy_button.click()
    assert view.pair.panes.texts() == ["mine", "first", "second"]


def test_marks_follow_the_metric_and_survive_wide_characters(view, choose):
    view.set_texts("🙂𠮷\r\nb a c", ["a b c"])
    choose("ROUGE-L")
    candidate, reference = view.pair.panes.editors
    assert marked(candidate, "matched") == marked(reference, "matched") == ["a", "c"]
    assert marked(candidate, "clipped") == ["b"]
    view.pair.ngrams.table.selectRow(1)
    assert marked(candidate, "chosen") == marked(reference, "chosen") == ["b"]
    candidate.moveCursor(QTextCursor.MoveOperation.Start)
    candidate.insertPlainText("before scoring ")
    assert marked(candidate, "matched") == ["a", "c"]


def test_marks_are_painted_behind_their_words(view, settle):
    view.set_texts("mass ............ cyst", ["mass"])
    settle()
    editor = view.pair.panes.editors[0]
    image, cursor = editor.viewport().grab().toImage(), editor.textCursor()

    def tinted(position):
        cursor.setPosition(position)
        place = editor.cursorRect(cursor)
        return image.pixelColor(place.left(), place.top() + 2) != editor.palette().base().color()

    assert (tinted(2), tinted(10)) == (True, False)


def test_references_pooled_best_blank_and_removed(view, settle, set_in_menu):
    def recall():
        settle()
        return chosen(view)["Recall"]

    view.set_texts("knee pain", ["", "knee pain on climbing stairs", "knee"])
    assert recall() == "0.5000"
    assert "pooled" in view.pair.scores.explanation.text()
    set_in_menu("References", "best")
    assert recall() == "1.0000"
    assert "reference 3, which has the best F" in view.pair.scores.explanation.text()
    assert [marked(editor, "matched") for editor in view.pair.panes.editors] == [["knee"], [], [], ["knee"]]
    buttons = {button.accessibleName(): button for button in view.findChildren(QToolButton)}
    buttons["Remove reference 3"].click()
    assert recall() == "0.4000"
    view.pair.banner.remedy_button.click()
    assert view.pair.panes.texts() == ["knee pain", "knee", "knee pain on climbing stairs"]
    for editor in view.pair.panes.editors:
        editor.setFont(theme.font("", 3))
    view.pair.add_button.click()
    sizes = [editor.font().pointSizeF() for editor in view.pair.panes.editors]
    assert sizes == [view.font().pointSizeF() + 3] * 4


def test_any_other_n(view, choose, settle, set_in_menu):
    view.set_texts("a b c d e f g", ["a b c d e f"])
    set_in_menu("Another ROUGE-N", "ROUGE-6")
    choose("ROUGE-6")
    assert chosen(view)["Working"] == "P 1/2, R 1/1"
    set_in_menu("Another ROUGE-N", "none")
    settle()
    assert chosen(view)["Metric"] == "ROUGE-1"


def test_pasted_typography_is_pointed_out_and_mended(view, choose, settle, set_in_menu):
    view.set_texts("The patient’s ﬁrst scan", ["The patient's first scan"])
    choose("BLEU")
    advice = view.pair.advice
    assert advice.text().startswith("Curly quotes and ligatures")
    assert marked(view.pair.panes.editors[0], "quirk") == ["’", "ﬁ"]
    advice.remedy_button.click()
    settle()
    assert chosen(view)["Score"] == "100.00"
    assert advice.isHidden()
    assert not set_in_menu("Plain typography").isChecked()
    settle()
    assert advice.isVisible()


def test_every_copy_carries_the_signature(qtbot, view, choose, set_in_menu):
    clipboard, scores = QGuiApplication.clipboard(), view.pair.scores
    view.set_texts("the cat was found under the bed", ["the cat was under the bed"])
    set_in_menu("Smoothing", "none")
    choose("4-grams")
    scores.table.setFocus()
    qtbot.waitUntil(scores.table.hasFocus)
    qtbot.keyClick(scores.table, Qt.Key.Key_C, CONTROL)
    assert clipboard.text().startswith("BLEU       0.00")
    assert "No 4-gram matched  [nrefs:1|case:mixed|eff:yes|tok:13a|smooth:none|" in clipboard.text()
    _, everything, as_json = scores.copy_button.menu().actions()
    everything.trigger()
    assert "ROUGE signature  nrefs:1|refs:pooled|" in clipboard.text()
    as_json.trigger()
    assert json.loads(clipboard.text())["rouge2"]["recall"] == 0.8


@pytest.mark.parametrize("word", ["w{} ", "痛{}"])
def test_a_long_paragraph_is_shown_in_pieces_but_stays_whole(qtbot, view, settle, word):
    text = "".join(word.format(index) for index in range(3000))
    editor = view.pair.panes.editors[0]
    QGuiApplication.clipboard().setText(text)
    editor.paste()
    view.add_reference("w2999 2999")
    settle()
    assert editor.blockCount() > 3
    assert editor.contents().text == text
    assert [each.lstrip("w") for each in marked(editor, "matched")] == ["2999"]
    editor.selectAll()
    QGuiApplication.clipboard().clear()
    qtbot.keyClick(editor, Qt.Key.Key_C, CONTROL)
    assert QGuiApplication.clipboard().text() == text


def test_too_long_a_text_is_an_error_until_it_is_shortened(view, settle):
    view.set_texts("a", ["", "a " * 100_001])
    settle()
    assert view.pair.banner.text().startswith("Reference 2 has 100,001 words")
    assert not view.pair.scores.isVisible()
    view.pair.panes.editors[2].set_text("a")
    settle()
    assert view.pair.banner.isHidden()


def test_an_unexpected_failure_does_not_quote_the_text(view, settle, monkeypatch):
    def fail(contents, *_):
        raise KeyError(contents[0].text)

    monkeypatch.setattr(pair_page, "score_texts", fail)
    view.set_candidate("Jane Doe")
    settle()
    assert "KeyError" in view.pair.banner.text()
    assert "Jane" not in view.pair.banner.text()
