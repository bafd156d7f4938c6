"""A read-only text in folding sections, whose words are shaded by a signed score."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextOption,
)
from PySide6.QtWidgets import QLabel, QTextEdit, QToolTip

from casescope.display.figures import ShadedWords
from casescope_app.widgets import plain, theme
from casescope_app.widgets.painting import (
    FAINTEST_SHARE,
    RIGHT,
    draw_pill,
    draw_shade,
    draw_text,
    draw_unknown,
)
from casescope_app.widgets.rows import ENTER
from casescope_app.widgets.text_boxes import boxes, document_positions, visible_lines

UNKNOWN, UNREAD = "Not in the model's vocabulary", "The model did not read this far"
Span = tuple[int, int]
# Qt lays a paragraph out whole, in a time that grows with the square of its longest word.
_PARAGRAPH = re.compile(r"(?s).{1,2000}(?:\Z|(?<=\n))|.{1,2000}(?<=\s)|.{1,1000}")
_PADDING = re.compile(r"(?<=\s)[^\S\n]+|(?<=\n)\s+")
_OPEN_AT_ONCE = 12_000
_SELECTION = "#ffe95c"  # The usual blue would read as evidence.


class Line(NamedTuple):
    span: Span
    style: Literal["text", "specimen", "finding", "field"] = "text"
    lead: str | Span = ""
    """A part's letter, or a field's name."""
    tag: str = ""
    is_marked: bool = False
    """The tag is of something that matters."""


class Fold(NamedTuple):
    title: str
    lines: Sequence[Line]
    is_open: bool = True
    note: str = ""

    def holds(self, offset: int) -> bool:
        return any(
            (each.span if isinstance(each.lead, str) else each.lead)[0] <= offset < each.span[1]
            for each in self.lines
        )


class ShadedText(QTextEdit):
    """Offsets count the code points of the text. A click or Enter opens and closes a section."""

    def __init__(self, name: str) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True, undoRedoEnabled=False)
        self.setAcceptDrops(False)
        self.text, self.folds, self._zoom = "", list[Fold](), 0
        self.shading: ShadedWords | None = None
        self._given: Sequence[Fold] | None = None
        self._positions = np.zeros(1, dtype=np.intp)
        self._titles: dict[int, int] = {}
        self._tags: dict[int, Line] = {}
        """Both are by the position of their paragraph."""
        self.setAccessibleName(name)
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.document().setDocumentMargin(8)
        self.setStyleSheet(
            f"QTextEdit {{ selection-background-color: {_SELECTION}; selection-color: black; }}"
        )

    def set_text(self, text: str, folds: Sequence[Fold] | None = None) -> None:
        """Unshaded, and without `folds` as it is written. If it is already shown, the place is kept."""
        self.set_shading(None)
        if (text, folds) != (self.text, self._given):
            place = self.verticalScrollBar().value() * (text == self.text)
            self.text, self._given = text, folds
            self.folds = [
                each for fold in folds or [Fold("", [Line((0, len(text)))])] for each in self._in_pages(fold)
            ]
            self._build(place)

    def set_shading(self, shading: ShadedWords | None) -> None:
        self.shading = shading
        self._place_shading()

    def set_text_zoom(self, points: int) -> None:
        self._zoom = points
        self._build(0)

    def reveal(self, start: int, end: int, *, selects: bool = True) -> None:
        """Open the section of these characters, and scroll to them."""
        for number, fold in enumerate(self.folds):
            if not fold.is_open and fold.holds(start):
                self._toggle(number)
        if len(shown := (own := self._positions[start : end + 1])[own >= 0]):
            cursor = self.textCursor()
            cursor.setPosition(int(shown[0]))
            cursor.setPosition(int(shown[-1 if selects else 0]), QTextCursor.MoveMode.KeepAnchor)
            self.setTextCursor(cursor)

    def offset(self) -> int:
        """Of the cursor, or of the selection's start."""
        return int(np.argmax(self._positions == self.textCursor().selectionStart()))

    def describe(self, point: QPointF) -> str:
        """What the tooltip says at `point` of the viewport."""
        for line in visible_lines(self) if self.shading else ():
            for mark, box in boxes(self._marks, *line):
                if self.shading and box.contains(point):
                    word = self._words[mark]
                    return f"Score {self.shading.scores[word]:+.3g}" + f"\n{UNKNOWN}" * bool(
                        self.shading.unknown[word]
                    )
            if any(box.contains(point) for _, box in boxes(self._unread, *line)):
                return UNREAD
        return ""

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), plain.tooltip(self.describe(QPointF(event.pos()))), self)
            return True
        return super().viewportEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self.text:
            self._build(self.verticalScrollBar().value())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self._toggle_at_cursor()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not (event.key() in ENTER and self._toggle_at_cursor()):
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        scheme, lines, shading = theme.colors(), list(visible_lines(self)), self.shading
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for line in lines:
                if line[0].lineNumber() == 0:
                    self._paint_margin(painter, line[1], line[2], scheme)
                for mark, box in boxes(self._marks, *line) if shading else ():
                    assert shading
                    draw_shade(
                        painter, box, float(shading.scores[word := self._words[mark]]) / shading.limit, scheme
                    )
                    if shading.unknown[word]:
                        draw_unknown(painter, box, scheme)
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            for _, box in (each for line in lines for each in boxes(self._unread, *line)):
                painter.fillRect(box, theme.translucent(scheme.base, 0.6))

    def _paint_margin(self, painter: QPainter, paragraph: int, corner: QPointF, scheme: theme.Colors) -> None:
        painter.setFont(theme.font("small", self._zoom))
        box = QRectF(8, corner.y(), self.viewport().width() - 16, painter.fontMetrics().height() + 2)
        if line := self._tags.get(paragraph):
            ink, fill = (scheme.link, scheme.selected) if line.is_marked else (scheme.muted, scheme.window)
            draw_pill(painter, box, line.tag, ink, fill)
        elif (number := self._titles.get(paragraph)) is not None:
            draw_text(painter, box, self.folds[number].note, scheme.muted, RIGHT)
            if number:
                painter.fillRect(
                    QRectF(box.left(), round(box.top()) - 8, box.width(), 1), QColor(scheme.line)
                )

    def _toggle_at_cursor(self) -> bool:
        number = self._titles.get(self.textCursor().block().position())
        if number is None or self.textCursor().hasSelection():
            return False
        self._toggle(number)
        cursor = self.textCursor()
        cursor.setPosition(next(at for at, each in self._titles.items() if each == number))
        self.setTextCursor(cursor)
        return True

    def _toggle(self, number: int) -> None:
        self.folds[number] = self.folds[number]._replace(is_open=not self.folds[number].is_open)
        self._build(self.verticalScrollBar().value())

    def _in_pages(self, fold: Fold) -> Iterator[Fold]:
        """A text of any length opens at once, since only its first pages do."""
        lines, size = list[Line](), 0
        for line in fold.lines:
            pieces = [each.span() for each in _PARAGRAPH.finditer(self.text, *line.span)] or [line.span]
            for at, span in enumerate(pieces):
                if size > _OPEN_AT_ONCE:
                    yield fold._replace(lines=lines)
                    fold, lines, size = Fold(f"Continued, from character {span[0]:,}", (), False), [], 0
                lines.append(Line(span) if at else line._replace(span=span))
                size += span[1] - span[0]
        yield fold._replace(lines=lines)

    def _build(self, place: int) -> None:
        self.clear()
        self._positions, self._titles, self._tags = np.full(len(self.text) + 1, -1), {}, {}
        cursor = QTextCursor(self.document())
        scheme = theme.colors()
        em = theme.font("", self._zoom).pointSizeF()
        metrics = QFontMetricsF(self._format("", scheme.text).font())
        cursor.beginEditBlock()
        for number, fold in enumerate(self.folds):
            if fold.title:
                _start_paragraph(cursor, 16)
                self._titles[cursor.position()] = number
                role, mark = ("caption", "") if fold.is_open else ("", "▸ ")
                cursor.insertText(mark + fold.title, self._format(role, scheme.muted))
            has_letters = any(each.style != "field" and each.lead for each in fold.lines)
            names = [self.text[slice(*each.lead)] for each in fold.lines if isinstance(each.lead, tuple)]
            column = min(max(map(metrics.horizontalAdvance, names), default=0) + 2 * em, 28 * em)
            for line in fold.lines if fold.is_open else ():
                indent = (
                    column if line.style == "field" else 2.5 * em * (has_letters and line.style != "text")
                )
                above = 8 if line.style == "specimen" or line.tag else 2 * bool(fold.title)
                _start_paragraph(cursor, above, indent, bool(line.lead), em * len(line.tag))
                self._tags |= {cursor.position(): line} if line.tag else {}
                if line.lead:
                    self._insert(
                        cursor, line.lead, self._format("strong" * (line.style != "field"), scheme.muted)
                    )
                    cursor.insertText("\t")
                self._insert(
                    cursor, line.span, self._format("strong" * (line.style == "specimen"), scheme.text)
                )
        cursor.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self.verticalScrollBar().setValue(place)
        self._place_shading()

    def _format(self, role: str, color: str) -> QTextCharFormat:
        found = QTextCharFormat()
        found.setFont(theme.font(role, self._zoom + (role != "caption")))
        found.setForeground(QColor(color))
        return found

    def _insert(self, cursor: QTextCursor, piece: str | Span, style: QTextCharFormat) -> None:
        if isinstance(piece, str):
            cursor.insertText(piece, style)
            return
        text = self.text[slice(*piece)]
        widths = np.diff(document_positions(text))
        for padding in _PADDING.finditer(text) if self._given else ():
            widths[slice(*padding.span())] = 0
        shown = re.sub(
            r"\r\n?|[\n\u2029]", "\u2028", _PADDING.sub("", text) if self._given else text
        ).removesuffix("\u2028")
        start = cursor.position()
        cursor.insertText(shown, style)
        self._positions[piece[0] : piece[1] + 1] = np.minimum(
            start + np.cumsum([0, *widths.tolist()]), cursor.position()
        )

    def _place_shading(self) -> None:
        self._marks = self._unread = np.zeros((0, 2), dtype=np.intp)
        if shading := self.shading:
            places = self._positions[shading.spans.reshape(-1, 2)]
            is_marked = shading.unknown | (abs(shading.scores) >= FAINTEST_SHARE * shading.limit)
            words = np.flatnonzero(is_marked & (places[:, 0] >= 0) & (places[:, 1] > places[:, 0]))
            self._words = words[np.argsort(places[words, 0], kind="stable")]
            self._marks = places[self._words]
            unread = self._positions[
                len(self.text) + 1 if shading.unread_from is None else shading.unread_from :
            ]
            runs = np.split(shown := np.unique(unread[unread >= 0]), np.flatnonzero(np.diff(shown) > 3) + 1)
            self._unread = np.array([each[[0, -1]] for each in runs if len(each)]).reshape(-1, 2)
        self.viewport().update()


def _start_paragraph(
    cursor: QTextCursor, above: float, indent: float = 0, hangs: bool = False, right: float = 0
) -> None:
    style = QTextBlockFormat()
    style.setTopMargin(above)
    style.setLeftMargin(indent)
    style.setRightMargin(right)
    style.setLineHeight(118, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
    if hangs:
        style.setTextIndent(-indent)
        style.setTabPositions([QTextOption.Tab(indent, QTextOption.TabType.LeftTab)])
    if cursor.atStart():
        cursor.setBlockFormat(style)
    else:
        cursor.insertBlock(style)


class Legend(QLabel):
    """A line of captions, each marked as the words that it stands for are."""

    def show_keys(self, *keys: tuple[str, str]) -> None:
        """Each a caption and its colour, if it has one."""
        fills = (
            theme.translucent(color, 0.35 * bool(color)).name(QColor.NameFormat.HexArgb) for _, color in keys
        )
        marked = (
            f"<span style='background:{fill}'>&nbsp;{escape(text)}&nbsp;</span>"
            for (text, _), fill in zip(keys, fills, strict=True)
            if text
        )
        self.setText(f"<span>{' '.join(marked)}</span>")

    def show_shading(self, shading: ShadedWords | None) -> None:
        if shading is None:
            self.clear()
            return
        scheme, (positive, negative) = theme.colors(), shading.meanings
        others = ["dotted: unknown word"] * bool(shading.unknown.any()) + ["faded: unread"] * (
            shading.unread_from is not None
        )
        against = (negative or "") * bool((shading.scores < 0).any())
        self.show_keys(
            (positive, scheme.positive),
            (against and f"{against} (boxed)", scheme.negative),
            (" · ".join(others), ""),
        )
