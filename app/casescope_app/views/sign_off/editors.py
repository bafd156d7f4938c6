"""The one-line editors that take the sign-off bar's place. Enter commits, Esc cancels."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QModelIndex, QObject, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit, QListView, QWidget

from casescope.errors import InputError
from casescope.oncology.fields import Entry, Field
from casescope.oncology.icd_o_fields import IcdOField
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row
from casescope_app.widgets.rows import ENTER

_FEWEST_LETTERS_GUESSED, _FEW_MATCHES = 3, 5


class _Editor(QWidget):
    save_requested = Signal()
    cancelled = Signal()

    def __init__(self, name: str, *leading: QWidget) -> None:
        super().__init__()
        self.field = QLineEdit()
        self.field.setAccessibleName(name)
        self.save_button = plain.button("Save", self.save_requested.emit, role="primary")
        self.cancel_button = plain.button("Cancel", self.cancelled.emit)
        fill(self, row(*leading, (self.field, 1), self.cancel_button, self.save_button), 0)
        self.setFocusProxy(self.field)

    def event(self, event: QEvent) -> bool:
        # While the user types, Ctrl+Return saves what they typed; it must not sign off the case without it.
        is_shortcut = event.type() == QEvent.Type.ShortcutOverride
        if is_shortcut and isinstance(event, QKeyEvent) and event.key() in (*ENTER, Qt.Key.Key_Escape):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape or (event.key() in ENTER and self.cancel_button.hasFocus()):
            self.cancelled.emit()
        elif event.key() in ENTER:
            self.save_requested.emit()
        else:
            super().keyPressEvent(event)


class CommentEditor(_Editor):
    def __init__(self) -> None:
        super().__init__("Comment", plain.heading("Comment"))
        self.field.setPlaceholderText("A note on this case. Enter saves, Esc cancels.")

    def begin(self, comment: str) -> None:
        self.field.setText(comment)
        self.field.setFocus()


class CorrectionEditor(_Editor):
    """Tab also commits, and goes on to the next field."""

    entered = Signal(object)
    """With the `Entry`'s values."""
    finished = Signal()
    problem_changed = Signal(str)
    guesses_wanted = Signal(object, str)
    """With the `IcdOField`, and typed words that few names or none hold. Answer with `add_guesses`."""

    def __init__(self) -> None:
        task_box = QComboBox()
        super().__init__("Code or name", task_box)
        self._fields: Sequence[Field] = ()
        self._listed: list[Entry] = []
        self.task_box = task_box
        self.task_box.setAccessibleName("What to enter")
        self.task_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.task_box.activated.connect(self._restart)
        self._entries = QStringListModel(self)
        self._completer = QCompleter(self._entries, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setMaxVisibleItems(10)
        self._completer.setWidget(self.field)
        popup = self._completer.popup()
        assert isinstance(popup, QListView)
        self.popup = popup
        self.popup.setUniformItemSizes(True)
        self.popup.setAccessibleName("Matching codes")
        # Installed after the completer's own filter, so that it sees Enter, Tab and Esc first.
        self.popup.installEventFilter(self)
        self.field.installEventFilter(self)
        self.popup.clicked.connect(self._save_clicked)
        self.field.textEdited.connect(self.offer)
        self.save_requested.connect(self._save)
        self.cancelled.connect(self.popup.hide)

    def begin(self, fields: Sequence[Field], task: str) -> None:
        self._fields = fields
        self.task_box.clear()
        self.task_box.addItems([each.title for each in fields])
        self.task_box.setCurrentIndex(next((at for at, each in enumerate(fields) if task in each.tasks), 0))
        self._restart()

    def offer(self) -> None:
        """List what matches the text."""
        self.problem_changed.emit("")
        text = self.field.text()
        self._listed = self._current.matching(text)
        # The row that Enter takes is always the one shown selected. A bare Enter takes none.
        self._show_list(list(map(str, self._listed)), 0 if text.strip() else -1)
        is_words = sum(map(str.isalpha, text)) >= _FEWEST_LETTERS_GUESSED
        if isinstance(self._current, IcdOField) and is_words and len(self._listed) < _FEW_MATCHES:
            self.guesses_wanted.emit(self._current, text)

    def add_guesses(self, field: IcdOField, text: str, guesses: Sequence[Entry]) -> None:
        """None is selected: Enter must not take a guess that arrived just before it."""
        new = [each for each in guesses if each.code not in {entry.code for entry in self._listed}]
        if new and self.isVisible() and (field, text) == (self._current, self.field.text()):
            self.problem_changed.emit("")
            lines = [*self._entries.stringList(), *(f"{each}   (the model's guess)" for each in new)]
            selected = self._selected_row()
            self._listed += new
            self._show_list(lines, selected)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down:
            self.offer()
        else:
            super().keyPressEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        if event.key() in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab) and len(self._fields) > 1:
            self._step(+1 if event.key() == Qt.Key.Key_Tab else -1)
        elif watched is self.popup and event.key() in (*ENTER, Qt.Key.Key_Escape):
            self.keyPressEvent(event)
        else:
            return False
        return True

    @property
    def _current(self) -> Field:
        return self._fields[self.task_box.currentIndex()]

    def _restart(self) -> None:
        self.popup.hide()
        self.field.clear()
        keys = (
            "Enter saves, Tab goes to the next field, Esc cancels."
            if len(self._fields) > 1
            else "Enter signs off, Esc cancels."
        )
        self.field.setPlaceholderText(f"{self._current.hint}. {keys}")
        self.field.setFocus()
        self.problem_changed.emit("")

    def _show_list(self, lines: list[str], selected: int) -> None:
        self._entries.setStringList(lines)
        if lines:
            self._completer.complete()
            self.popup.setCurrentIndex(self.popup.model().index(selected, 0))
        else:
            self.popup.hide()

    def _selected_row(self) -> int:
        selected = self.popup.selectionModel().selectedIndexes() if self.popup.isVisible() else []
        return selected[0].row() if selected else -1

    def _step(self, by: int) -> None:
        if self.field.text().strip() or self._selected_row() >= 0:
            if (entry := self._take()) is None:
                return
            self.entered.emit(entry.values)
        self.task_box.setCurrentIndex((self.task_box.currentIndex() + by) % len(self._fields))
        self._restart()

    def _save(self) -> None:
        if entry := self._take():
            self._finish(entry)

    def _save_clicked(self, line: QModelIndex) -> None:
        self._finish(self._listed[line.row()])

    def _finish(self, entry: Entry) -> None:
        self.finished.emit()
        self.entered.emit(entry.values)

    def _take(self) -> Entry | None:
        row = self._selected_row()
        try:
            entry = self._listed[row] if row >= 0 else self._current.resolve(self.field.text())
        except InputError as error:
            self.problem_changed.emit(str(error))
            return None
        self.popup.hide()
        return entry
