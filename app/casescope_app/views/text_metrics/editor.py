"""The editors of the texts. Each paints marks behind its words, and stays quick at any length."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Literal

import numpy as np
import regex
from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QScrollArea, QWidget

from casescope.arrays import Ints
from casescope.metrics.tokens import Rewritten, Span
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, panel, row
from casescope_app.widgets.text_boxes import boxes, document_positions, visible_lines
from casescope_app.widgets.theme import colors, translucent

MarkKind = Literal["matched", "clipped", "quirk", "chosen"]
Marks = Mapping[MarkKind, Ints]
"""For each kind, [mark, 2]: half-open document positions, with both columns in ascending order."""

# Qt lays out a whole paragraph again at each key, which takes most of a second at 100,000 words. So a long
# paragraph is shown in pieces, with an invisible separator before each line feed that is not the user's.
_SOFT_BREAKS = regex.compile("\u2063\n?")
_PIECE = regex.compile(r"[^\n]{3000,3200}? (?=[^\n]{500})|[^\n]{3200}(?=[^\n]{500})\p{M}*")
_LONG_PARAGRAPH = regex.compile(r"(?m)^[^\n]{4001,}")
_SMALLEST_HEIGHT = 110


class EditorText:
    """An editor's contents at one moment. It holds no widget, so a worker may use it."""

    def __init__(self, shown: str) -> None:
        self._shown = shown.replace("\u2029", "\n").replace("\u2028", "\n")
        self._joined = Rewritten(self._shown).sub(_SOFT_BREAKS, "")
        self.text = self._joined.text

    def positions(self, spans: Sequence[Span]) -> Ints:
        """[span, 2]: where spans of `text` lie in the editor's document."""
        offsets = np.fromiter(chain.from_iterable(self._joined.original_spans(spans)), np.intp)
        return document_positions(self._shown)[offsets.reshape(-1, 2)]


class MarkedEditor(QPlainTextEdit):
    def __init__(self, hint: str) -> None:
        super().__init__(placeholderText=hint, tabChangesFocus=True)
        self.marks: dict[MarkKind, Ints] = {}
        self.document().contentsChange.connect(self._move_marks)

    def contents(self) -> EditorText:
        # Not toPlainText(), which turns no-break spaces into spaces.
        return EditorText(self.document().toRawText())

    def set_text(self, text: str) -> None:
        """Replace the text in one step that can be undone."""
        cursor = self.textCursor()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(_with_soft_breaks(text))
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def set_marks(self, marks: Marks) -> None:
        marks = {kind: positions for kind, positions in marks.items() if len(positions)}
        # Most keys change no mark, and painting is the slowest part of an update.
        if not all(
            np.array_equal(marks.get(kind, ()), self.marks.get(kind, ())) for kind in marks | self.marks
        ):
            self.marks = marks
            self.viewport().update()

    def point_at(self, positions: Ints) -> None:
        """Outline these places, and scroll to the first."""
        self.set_marks({**self.marks, "chosen": positions})
        if len(positions):
            cursor = self.textCursor()
            cursor.setPosition(int(positions[0, 0]))
            self.setTextCursor(cursor)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if source.hasText():
            self.insertPlainText(_with_soft_breaks(source.text()))
            self.ensureCursorVisible()

    def createMimeDataFromSelection(self) -> QMimeData:
        # Qt's own object, because one made in Python crashes at exit if the clipboard still holds it.
        data = super().createMimeDataFromSelection()
        data.text()  # It renders its formats on first use, which would undo what follows.
        data.clear()
        data.setText(EditorText(self.textCursor().selectedText()).text)
        return data

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.marks:
            self._paint_marks()
        super().paintEvent(event)

    def _paint_marks(self) -> None:
        """The kinds differ in outline as well as in colour."""
        scheme, lines = colors(), list(visible_lines(self))
        looks = {
            "matched": (translucent(scheme.positive, 0.3), scheme.positive, 1, Qt.PenStyle.NoPen),
            "clipped": (translucent(scheme.negative, 0.2), scheme.negative, 1, Qt.PenStyle.DashLine),
            "quirk": (translucent(scheme.series[3], 0.5), scheme.text, 1, Qt.PenStyle.DotLine),
            "chosen": (translucent(scheme.text, 0), scheme.text, 2, Qt.PenStyle.SolidLine),
        }
        with QPainter(self.viewport()) as painter:
            for kind, positions in self.marks.items():
                fill, outline, width, style = looks[kind]
                painter.setBrush(fill)
                painter.setPen(QPen(QColor(outline), width, style))
                painter.drawRects(
                    [box.adjusted(0, 1, 0, -1) for line in lines for _, box in boxes(positions, *line)]
                )

    def _move_marks(self, position: int, removed: int, added: int) -> None:
        """Until new marks arrive, the old ones stay with their words."""
        for kind, positions in self.marks.items():
            before = positions[positions[:, 1] <= position]
            after = positions[positions[:, 0] >= position + removed]
            self.marks[kind] = np.concatenate([before, after + (added - removed)])


class _Pane(QWidget):
    removal_requested = Signal(QWidget)

    def __init__(self, hint: str) -> None:
        super().__init__()
        self.editor, self.title, self.note = MarkedEditor(hint), plain.heading(), plain.label(muted=True)
        self.remove_button = plain.tool("Remove", self._ask_for_removal)
        self.setMinimumHeight(_SMALLEST_HEIGHT)
        fill(self, column(row(self.title, self.note, None, self.remove_button), (self.editor, 1)), 0)

    def _ask_for_removal(self) -> None:
        self.removal_requested.emit(self)


class TextPanes(QScrollArea):
    """In each list the candidate comes first."""

    changed = Signal()
    reference_discarded = Signal(str)
    """The user has removed a reference that held this text."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._panes, self._column = list[_Pane](), column()
        self.setWidget(panel(self._column))
        self.set_texts(["", ""])

    @property
    def editors(self) -> list[MarkedEditor]:
        return [pane.editor for pane in self._panes]

    def texts(self) -> list[str]:
        return [editor.contents().text for editor in self.editors]

    def set_texts(self, texts: Sequence[str]) -> None:
        for pane in self._panes[len(texts) :]:
            self._remove(pane)
        for at, text in enumerate(texts):
            (self._panes[at] if at < len(self._panes) else self._add()).editor.set_text(text)

    def add_reference(self, text: str) -> None:
        """Fill the first empty reference, or else add one."""
        empty = next((pane for pane in self._panes[1:] if not pane.editor.contents().text.strip()), None)
        (empty or self._add()).editor.set_text(text)

    def add_and_focus(self) -> None:
        pane = self._add()
        pane.show()
        pane.editor.setFocus()
        if contents := self.widget():
            contents.adjustSize()
        self.ensureWidgetVisible(pane)

    def set_notes(self, notes: dict[int, str]) -> None:
        for at, pane in enumerate(self._panes):
            pane.note.setText(notes.get(at, ""))

    def _add(self) -> _Pane:
        pane = _Pane("What the candidate should say" if self._panes else "Type or paste the text to score")
        pane.editor.textChanged.connect(self.changed)
        pane.removal_requested.connect(self._discard)
        self._column.addWidget(pane, 1)
        for previous in self.editors[-1:]:
            pane.editor.setFont(previous.font())
            self.setTabOrder(previous, pane.remove_button)
            self.setTabOrder(pane.remove_button, pane.editor)
        self._panes.append(pane)
        self._renumber()
        return pane

    def _discard(self, pane: _Pane) -> None:
        self._remove(pane)
        if text := pane.editor.contents().text:
            self.reference_discarded.emit(text)

    def _remove(self, pane: _Pane) -> None:
        self._panes.remove(pane)
        pane.hide()
        pane.deleteLater()
        self._renumber()

    def _renumber(self) -> None:
        has_several = len(self._panes) > 2
        for number, pane in enumerate(self._panes):
            title = "Reference" + f" {number}" * has_several if number else "Candidate"
            pane.title.setText(title)
            pane.editor.setAccessibleName(title)
            pane.remove_button.setAccessibleName(f"Remove {title.lower()}")
            pane.remove_button.setVisible(has_several and number > 0)
        self.changed.emit()


def _with_soft_breaks(text: str) -> str:
    return _LONG_PARAGRAPH.sub(lambda found: _PIECE.sub("\\g<0>\u2063\n", found[0]), text)
