"""The editors of the candidate and of any number of references."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from casescope_app.views.text_metrics.editor import MarkedEditor
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import column, fill, panel, row

_SMALLEST_HEIGHT = 110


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
