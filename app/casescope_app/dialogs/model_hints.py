"""Asks for what a FrESCO model's files do not say. Nothing is filled in for the user."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QIntValidator
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QPushButton, QWidget

from casescope.checkpoints.hints import NeedsHints
from casescope.checkpoints.source import ModelSource
from casescope_app.dialogs.base import Dialog, PathDialog
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row

_CAPTIONS = {
    "checkpoint": "Case-level file",
    "encoder": "Encoder file",
    "data": "Data folder",
    "heads": "Case layer's heads (att_heads)",
    "forward_mask": "Forward mask in training",
    "tasks": "Tasks in order, with commas",
    "encoder_heads": "HiSAN's heads (att_heads)",
    "words_per_line": "Words a line (max_words_per_line)",
    "max_words": "Length limit (doc_max_len)",
}
_PATHS = ("checkpoint", "encoder", "data")


class _PathField(QWidget):
    def __init__(self, caption: str, choices: tuple[Path, ...], is_folder: bool) -> None:
        super().__init__()
        self._caption, self._is_folder = caption, is_folder
        self.box = QComboBox(editable=True, minimumContentsLength=36)
        self.box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.box.addItems(["", *map(str, choices)])
        browse = QPushButton("Browse…", autoDefault=False)
        browse.clicked.connect(self._browse)
        fill(self, row((self.box, 1), browse), 0)

    def _browse(self) -> None:
        dialog = PathDialog(self._caption, self, self._take)
        (dialog.for_folder() if self._is_folder else dialog).open()

    def _take(self, path: Path) -> None:
        self.box.setCurrentText(str(path))


class ModelHintsDialog(Dialog):
    answered = Signal(object)
    """With the `ModelSource` to try next."""

    def __init__(self, source: ModelSource, question: NeedsHints, parent: QWidget) -> None:
        super().__init__("More is needed to open this model", parent, "Open")
        self._source = source
        self.fields: dict[str, QLineEdit | QComboBox] = {}
        form = QFormLayout()
        for need in question.needs:
            form.addRow(_CAPTIONS[need], self._add_field(need, question.choices))
        self.no_encoder = QCheckBox("Go on without an encoder, for report embeddings (.npy, .npz)")
        self.no_encoder.toggled.connect(self._check)
        self.set_contents(plain.label(str(question), wrap=True), form, self.no_encoder)
        self.no_encoder.setVisible("encoder" in question.needs)
        self.setMinimumWidth(520)
        self._check()

    def accept(self) -> None:
        answers: dict[str, Any] = {"no_encoder": True} if self.no_encoder.isChecked() else self._answers()
        super().accept()
        self.answered.emit(replace(self._source, hints=replace(self._source.hints, **answers)))

    def _add_field(self, need: str, choices: tuple[Path, ...]) -> QWidget:
        field: QLineEdit | QComboBox
        shown: QWidget
        if need in _PATHS:
            shown = _PathField(_CAPTIONS[need], choices, is_folder=need == "data")
            field = shown.box
        elif need == "forward_mask":
            shown = field = QComboBox()
            field.addItems(["", "on", "off"])
        else:
            shown = field = QLineEdit()
            if need != "tasks":
                field.setValidator(QIntValidator(1, 10**6, field))
        field.setAccessibleName(_CAPTIONS[need])
        (field.textChanged if isinstance(field, QLineEdit) else field.currentTextChanged).connect(self._check)
        self.fields[need] = field
        return shown

    def _answers(self) -> dict[str, Any]:
        texts = {
            need: (each.text() if isinstance(each, QLineEdit) else each.currentText()).strip()
            for need, each in self.fields.items()
        }
        return {need: _parse(need, text) if text else None for need, text in texts.items()}

    def _check(self) -> None:
        self.ok_button.setEnabled(self.no_encoder.isChecked() or None not in self._answers().values())


def _parse(need: str, text: str) -> object:
    if need in _PATHS:
        return Path(text)
    if need == "tasks":
        return tuple(name.strip() for name in text.split(",") if name.strip())
    return text == "on" if need == "forward_mask" else int(text) if text.isdecimal() else None
