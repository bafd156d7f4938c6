"""Asks for what a checkpoint does not say. Nothing is filled in for the user."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QIntValidator
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QPushButton, QWidget

from casescope.model_source import ModelHints, ModelSource, NeedsHints
from casescope.options import options_of
from casescope_app.dialogs.base import Dialog, PathDialog
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row

_OPTIONS = options_of(ModelHints)
_CAPTIONS = {"checkpoint": "Case-level file"} | {name: each.caption for name, each in _OPTIONS.items()}
_FILES = ("checkpoint", "encoder", "labels")
_FOLDERS = ("encoder", "data")
_PATHS = (*_FILES, *_FOLDERS)
_SWITCHES = [name for name, each in _OPTIONS.items() if each.kind is bool]
_CHOICES = {
    name: each.choices
    for name, each in _OPTIONS.items()
    if each.choices or (each.kind is str and not each.is_list)
}
_CHOICES |= dict.fromkeys(_SWITCHES, ("on", "off"))


class _PathField(QWidget):
    def __init__(self, need: str, choices: tuple[Path | str, ...]) -> None:
        super().__init__()
        self._caption = _CAPTIONS[need]
        self.box = QComboBox(editable=True, minimumContentsLength=36)
        self.box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.box.addItems(["", *map(str, choices)])
        buttons = []
        for title, needs, browse in (
            ("File…", _FILES, self._ask_for_file),
            ("Folder…", _FOLDERS, self._ask_for_folder),
        ):
            if need in needs:
                buttons.append(QPushButton(title, autoDefault=False))
                buttons[-1].clicked.connect(browse)
        fill(self, row((self.box, 1), *buttons), 0)

    def _ask_for_file(self) -> None:
        PathDialog(self._caption, self, self._take).open()

    def _ask_for_folder(self) -> None:
        PathDialog(self._caption, self, self._take).for_folder().open()

    def _take(self, path: Path) -> None:
        self.box.setCurrentText(str(path))


class ModelHintsDialog(Dialog):
    answered = Signal(object)
    """With the `ModelSource` to try next."""

    def __init__(self, source: ModelSource, question: NeedsHints, parent: QWidget) -> None:
        super().__init__("More is needed to open this model", parent, "Open")
        self._source, self._needs = source, question.needs
        self.fields: dict[str, QLineEdit | QComboBox] = {}
        form = QFormLayout()
        for need in question.needs:
            form.addRow(_CAPTIONS[need], self._add_field(need, question.choices))
        for name in question.optional:
            if getattr(source.hints, name) is None:
                form.addRow(f"{_CAPTIONS[name]} (optional)", self._add_field(name, ()))
        self.no_encoder = QCheckBox("Continue without an encoder, for report embeddings (.npy, .npz)")
        self.no_encoder.toggled.connect(self._check)
        self.set_contents(plain.label(str(question), wrap=True), form, self.no_encoder)
        self.no_encoder.setVisible("encoder" in question.needs)
        self.setMinimumWidth(720 if question.optional else 520)
        self._check()

    def accept(self) -> None:
        answers = self._answers()
        if self.no_encoder.isChecked() or "encoder" in answers:
            answers["no_encoder"] = self.no_encoder.isChecked()
        super().accept()
        self.answered.emit(replace(self._source, hints=replace(self._source.hints, **answers)))

    def _add_field(self, need: str, choices: tuple[Path | str, ...]) -> QWidget:
        field: QLineEdit | QComboBox
        shown: QWidget
        if need in _PATHS:
            shown = _PathField(need, choices)
            field = shown.box
        elif need in _CHOICES:
            shown = field = QComboBox()
            field.addItems(["", *map(str, choices or _CHOICES[need])])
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
        answers = {need: _parse(need, text) for need, text in texts.items() if text}
        return {need: answer for need, answer in answers.items() if answer is not None}

    def _check(self) -> None:
        answers = self._answers()
        is_complete = bool(answers) and all(need in answers for need in self._needs)
        self.ok_button.setEnabled(self.no_encoder.isChecked() or is_complete)


def _parse(need: str, text: str) -> object:
    if need in _PATHS:
        return Path(text)
    if need == "tasks":
        return tuple(name.strip() for name in text.split(",") if name.strip())
    if need in _CHOICES:
        return text == "on" if need in _SWITCHES else text
    return int(text) if text.isdecimal() else None
