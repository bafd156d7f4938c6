"""A drop-down of values that can be refilled without signalling."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QStyledItemDelegate

Options = Sequence[tuple[str, object]]
"""Each option's caption and value."""


class Choice(QComboBox):
    chosen = Signal(object)
    """With the value that the user picked."""

    def __init__(self, name: str, options: Options = (), characters: int = 0) -> None:
        """With `characters`, it asks for that much room and not for that of its longest option."""
        super().__init__()
        self._options: Options = ()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setItemDelegate(QStyledItemDelegate(self))  # The usual one ignores the theme.
        policy = QComboBox.SizeAdjustPolicy
        self.setSizeAdjustPolicy(
            policy.AdjustToMinimumContentsLengthWithIcon if characters else policy.AdjustToContents
        )
        self.setMinimumContentsLength(characters)
        self.activated.connect(self._announce)
        self.offer(options, None)

    def offer(self, options: Options, value: object) -> None:
        if options != self._options:
            self._options = options
            self.clear()
            self.addItems([caption for caption, _ in options])
        self.setCurrentIndex(next((i for i, (_, each) in enumerate(options) if each == value), 0))

    def value(self) -> Any:
        return self._options[self.currentIndex()][1] if self._options else None

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(600, self.view().sizeHintForColumn(0) + 30))
        super().showPopup()

    def _announce(self) -> None:
        self.chosen.emit(self.value())
