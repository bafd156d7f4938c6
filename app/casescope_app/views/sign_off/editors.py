"""The one-line editors that take the sign-off bar's place. Enter commits, Esc cancels."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QModelIndex, QObject, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit, QPushButton, QWidget

from casescope.errors import InputError
from casescope.oncology.choices import Choices
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row

_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class _Editor(QWidget):
    save_requested = Signal()
    cancelled = Signal()

    def __init__(self, name: str, *leading: QWidget) -> None:
        super().__init__()
        self.field = QLineEdit()
        self.field.setAccessibleName(name)
        self.save_button, self.cancel_button = QPushButton("Save"), QPushButton("Cancel")
        self.save_button.clicked.connect(self.save_requested)
        self.cancel_button.clicked.connect(self.cancelled)
        fill(self, row(*leading, (self.field, 1), self.save_button, self.cancel_button), 0)
        self.setFocusProxy(self.field)

    def event(self, event: QEvent) -> bool:
        # While the user types, Ctrl+Return saves what they typed; it must not sign off the case without it.
        is_shortcut = event.type() == QEvent.Type.ShortcutOverride
        if is_shortcut and isinstance(event, QKeyEvent) and event.key() in (*_ENTER, Qt.Key.Key_Escape):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape or (event.key() in _ENTER and self.cancel_button.hasFocus()):
            self.cancelled.emit()
        elif event.key() in _ENTER:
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
    entered = Signal(str, str)
    """The task and a valid label; an empty label leaves the task blank."""
    problem_changed = Signal(str)

    def __init__(self) -> None:
        task_box = QComboBox()
        super().__init__("Corrected code or name", plain.heading("Correct"), task_box)
        self._choices: Sequence[Choices] = ()
        self.task_box = task_box
        self.task_box.setAccessibleName("Task to correct")
        self.task_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.task_box.activated.connect(self._restart)
        self.field.setPlaceholderText("Type a code or a name; ↓ lists them. Enter saves, Esc cancels.")
        self._entries = QStringListModel(self)
        self._completer = QCompleter(self._entries, self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setMaxVisibleItems(10)
        self._completer.setWidget(self.field)
        popup = self._completer.popup()
        assert popup is not None
        self.popup = popup
        self.popup.setAccessibleName("Matching codes")
        # Installed after the completer's own filter, so that it sees Enter and Esc first.
        self.popup.installEventFilter(self)
        self.popup.clicked.connect(self._save_entry)
        self.field.textEdited.connect(self._offer)
        self.save_requested.connect(self._save)
        self.cancelled.connect(self.popup.hide)

    def begin(self, choices: Sequence[Choices], task: str) -> None:
        self._choices = choices
        self.task_box.clear()
        for each in choices:
            self.task_box.addItem(each.task.title, each.task.name)
        self.task_box.setCurrentIndex(max(0, self.task_box.findData(task)))
        self._restart()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Down:
            self._offer()
        else:
            super().keyPressEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_key_press = event.type() == QEvent.Type.KeyPress
        if is_key_press and isinstance(event, QKeyEvent) and event.key() in (*_ENTER, Qt.Key.Key_Escape):
            self.keyPressEvent(event)
            return True
        return False

    @property
    def _current(self) -> Choices:
        return self._choices[self.task_box.currentIndex()]

    def _restart(self) -> None:
        self.field.clear()
        self.field.setFocus()
        self.problem_changed.emit("")

    def _offer(self) -> None:
        self.problem_changed.emit("")
        text = self.field.text()
        entries = self._current.matching(text)
        self._entries.setStringList(entries)
        if not entries:
            self.popup.hide()
            return
        self._completer.complete()
        # The row that Enter takes is always the one shown selected. A bare Enter takes none.
        self.popup.setCurrentIndex(self.popup.model().index(0 if text.strip() else -1, 0))

    def _save(self) -> None:
        selected = self.popup.selectionModel().selectedIndexes() if self.popup.isVisible() else []
        self._enter(selected[0].data() if selected else self.field.text())

    def _save_entry(self, entry: QModelIndex) -> None:
        self._enter(entry.data())

    def _enter(self, text: str) -> None:
        self.popup.hide()
        try:
            label = self._current.resolve(text)
        except InputError as error:
            self.problem_changed.emit(str(error))
        else:
            self.entered.emit(self._current.task.name, label)
