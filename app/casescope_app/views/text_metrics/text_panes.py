"""The editors of the candidate and of any number of references."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from casescope_app.views.text_metrics.editor import MarkedEditor
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, panel, row, splitter
from casescope_app.widgets.shaded_text import Legend
from casescope_app.widgets.theme import colors

_SMALLEST_EDITOR_HEIGHT = 64


class _ReferencePane(QWidget):
    removal_requested = Signal(QWidget)

    def __init__(self) -> None:
        super().__init__()
        self.editor = MarkedEditor()
        self.editor.setPlaceholderText("What the candidate should say")
        self.editor.setMinimumHeight(_SMALLEST_EDITOR_HEIGHT)
        self.remove_button = plain.tool("Remove", self._ask_for_removal)
        self._title = plain.heading()
        self.note = plain.label(muted=True)
        fill(self, column(row(self._title, self.note, None, self.remove_button), (self.editor, 1)), 0)

    def set_number(self, number: int, *, alone: bool) -> None:
        title = "Reference" if alone else f"Reference {number}"
        self._title.setText(title)
        self.editor.setAccessibleName(title)
        self.remove_button.setAccessibleName(f"Remove reference {number}")
        self.remove_button.setVisible(not alone)

    def _ask_for_removal(self) -> None:
        self.removal_requested.emit(self)


class TextPanes(QWidget):
    changed = Signal()
    reference_discarded = Signal(str)
    """The user has removed a reference that held this text."""

    def __init__(self) -> None:
        super().__init__()
        self.candidate = MarkedEditor()
        self.candidate.setAccessibleName("Candidate")
        self.candidate.setPlaceholderText("Type or paste the text to score")
        self.candidate.textChanged.connect(self.changed)
        self.add_button = plain.button("Add reference", self._add_and_focus)
        self.open_button = plain.button(
            "Open", purpose="Read a text from a file: plain, PDF, RTF, HTML or .docx"
        )
        self._panes: list[_ReferencePane] = []
        self._pane_column = column()
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setWidget(panel(self._pane_column))

        legend = Legend()
        legend.show_keys(("matched", colors().positive), ("clipped (dashed)", colors().negative))
        legend.setToolTip(
            "A reference has what is clipped, but fewer times or out of order: it earns nothing"
        )
        above = panel(column(row(plain.heading("Candidate"), None, legend), (self.candidate, 1)))
        panes = splitter("text-metrics-texts", Qt.Orientation.Vertical, (above, 1), (self._scroll, 1))
        fill(self, column((panes, 1), row(self.add_button, self.open_button, None)), 0)
        self._add_pane()

    @property
    def editors(self) -> list[MarkedEditor]:
        """The candidate's, then each reference's."""
        return [self.candidate, *(pane.editor for pane in self._panes)]

    def texts(self) -> list[str]:
        return [editor.text() for editor in self.editors]

    def add_reference(self, text: str) -> None:
        empty = next((pane for pane in self._panes if not pane.editor.text().strip()), None)
        (empty or self._add_pane()).editor.set_text(text)

    def set_texts(self, candidate: str, references: Sequence[str]) -> None:
        texts = [candidate, *(references or [""])]
        for pane in self._panes[len(texts) - 1 :]:
            self._remove_pane(pane)
        while len(self.editors) < len(texts):
            self._add_pane()
        for editor, text in zip(self.editors, texts, strict=True):
            editor.set_text(text)

    def set_reference_notes(self, notes: Sequence[str]) -> None:
        for pane, note in zip(self._panes, notes, strict=True):
            pane.note.setText(note)

    def _add_pane(self) -> _ReferencePane:
        pane, previous = _ReferencePane(), self.editors[-1]
        pane.editor.setFont(self.candidate.font())
        pane.editor.textChanged.connect(self.changed)
        pane.removal_requested.connect(self._discard)
        self._panes.append(pane)
        self._pane_column.addWidget(pane, 1)
        self.setTabOrder(previous, pane.remove_button)
        self.setTabOrder(pane.remove_button, pane.editor)
        self._renumber()
        return pane

    def _add_and_focus(self) -> None:
        pane = self._add_pane()
        pane.show()
        pane.editor.setFocus()
        if references := self._scroll.widget():
            references.adjustSize()
        self._scroll.ensureWidgetVisible(pane)

    def _discard(self, pane: _ReferencePane) -> None:
        self._remove_pane(pane)
        if text := pane.editor.text():
            self.reference_discarded.emit(text)

    def _remove_pane(self, pane: _ReferencePane) -> None:
        self._panes.remove(pane)
        pane.hide()
        pane.deleteLater()
        self._renumber()

    def _renumber(self) -> None:
        for number, pane in enumerate(self._panes, 1):
            pane.set_number(number, alone=len(self._panes) == 1)
        self.changed.emit()
