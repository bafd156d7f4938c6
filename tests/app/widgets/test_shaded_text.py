import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QHelpEvent, QTextCursor
from PySide6.QtWidgets import QApplication, QToolTip

from casescope.display.figures import ShadedWords
from casescope_app.widgets import theme
from casescope_app.widgets.shaded_text import UNKNOWN, UNREAD, Fold, Legend, Line, ShadedText

TEXT = "Diagnosis:\r\n😀😀 lobular\r\n\r\n乳腺\u00a0ductal <b>zzyx</b> and the rest"
WORDS = ["lobular", "乳腺", "ductal", "zzyx"]


def span(word, text=TEXT):
    return text.index(word), text.index(word) + len(word)


def shading(spans, scores, unread_from=None):
    scores, meanings = np.array(scores), ("for 8520", "against it")
    return ShadedWords("", "", "", np.array(spans), scores, scores.max(), meanings, scores == 0, unread_from)


@pytest.fixture
def view(qtbot):
    widget = ShadedText("Text")
    qtbot.addWidget(widget)
    theme.apply(theme.LIGHT, widget)
    widget.resize(500, 200)
    widget.show()
    widget.set_text(TEXT)
    widget.set_shading(shading([span(word) for word in WORDS], [2, 0.5, -2, 0], TEXT.index("the")))
    return widget


def box_of(view, word):
    """Where Qt itself finds the word."""
    found, start = view.document().find(word), view.textCursor()
    start.setPosition(found.selectionStart())
    return view.cursorRect(start).united(view.cursorRect(found))


def tint(view, word):
    """How much bluer than red the word's box is."""
    box, image = box_of(view, word), view.viewport().grab().toImage()
    pixels = [image.pixelColor(x, box.top() + 2) for x in range(box.left() + 2, box.right() - 2)]
    return round(np.median([pixel.blue() - pixel.red() for pixel in pixels]))


def test_shading_lands_on_its_words_after_crlf_emoji_and_cjk(view):
    assert tint(view, "lobular") > tint(view, "乳腺") > 0 > tint(view, "ductal")
    assert tint(view, "Diagnosis") == tint(view, "and") == 0
    view.set_shading(None)
    assert tint(view, "lobular") == 0
    assert view.describe(QPointF(box_of(view, "lobular").center())) == ""


def test_sign_does_not_rest_on_colour_alone(view):
    def darkest_edge(word):
        box, image = box_of(view, word), view.viewport().grab().toImage()
        rows = range(box.top() - 1, box.top() + 3)
        return min(max(image.pixelColor(box.left() + x, y).lightness() for x in range(3, 25)) for y in rows)

    assert darkest_edge("ductal") < 100 < darkest_edge("lobular")


def test_hovering_gives_scores_and_says_what_the_model_could_not_read(view):
    said = [view.describe(QPointF(box_of(view, word).center())) for word in (*WORDS, "and", "rest")]
    assert said == ["Score +2", "Score +0.5", "Score -2", f"Score +0\n{UNKNOWN}", "", UNREAD]
    QApplication.sendEvent(
        view.viewport(), QHelpEvent(QEvent.ToolTip, box_of(view, "ductal").center(), QPoint())
    )
    assert "Score -2" in QToolTip.text()


@pytest.mark.parametrize("separator", [" ", "\r\n"])
def test_a_word_deep_in_a_long_report_is_revealed_and_shaded(view, separator):
    text = separator.join(["😀 some filler words here"] * 1500 + ["melanoma"] + ["more filler"] * 300)
    view.set_text(text)
    view.set_shading(shading([span("melanoma", text), (0, 1)], [1.0, -1.0]))
    view.reveal(*span("melanoma", text))
    assert view.textCursor().selectedText() == "melanoma"
    assert view.viewport().rect().contains(box_of(view, "melanoma"))
    assert view.describe(QPointF(box_of(view, "melanoma").center())) == "Score +1"
    place = view.verticalScrollBar().value()
    view.set_text(text)
    assert view.verticalScrollBar().value() == place > 0


def test_a_folded_section_opens_by_key_or_when_its_words_are_wanted(qtbot, view):
    folds = [Fold("Second", [Line((4, 7))]), Fold("First", [Line((0, 3))], is_open=False)]
    view.set_text("one two", folds)
    view.set_shading(shading([(0, 3), (4, 7)], [1.0, 1.0]))
    assert view.toPlainText().split("\n") == ["Second", "two", "▸ First"]
    view.reveal(0, 3)
    assert (view.textCursor().selectedText(), tint(view, "two") > 0) == ("one", True)
    view.moveCursor(QTextCursor.Start)
    qtbot.keyClick(view, Qt.Key_Return)
    assert view.toPlainText().split("\n") == ["▸ Second", "First", "one"]


def test_the_legend_names_only_the_marks_in_use(qtbot):
    qtbot.addWidget(legend := Legend())
    legend.show_shading(shading([(0, 1), (2, 3)], [1.0, -1.0]))
    assert "against it (boxed)" in legend.text()
    legend.show_shading(shading([(0, 1)], [1.0]))
    assert ("for 8520" in legend.text(), "boxed" in legend.text()) == (True, False)


@pytest.mark.parametrize("filler", ["a" * 9000, "some words " * 900, "line\n" * 12_000, "😀" * 5000])
def test_words_keep_their_places_behind_endless_words_paragraphs_and_lines(qtbot, filler):
    qtbot.addWidget(view := ShadedText("Text"))
    view.set_text(f"{filler} carcinoma {filler}")
    view.reveal(len(filler) + 1, len(filler) + 10)
    assert (view.textCursor().selectedText(), view.text) == ("carcinoma", f"{filler} carcinoma {filler}")
    assert max(map(len, view.document().toRawText().split("\u2029"))) <= 4000
