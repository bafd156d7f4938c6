"""Asks for what a checkpoint does not say. Nothing is filled in but what the user said before."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QWidget

from casescope.model_source import ModelHints, ModelSource, NeedsHints
from casescope.options import options_of
from casescope_app.dialogs.base import Dialog, PathDialog
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row

_OPTIONS = options_of(ModelHints)
_FILES, _FOLDERS = ("checkpoint", "encoder", "labels"), ("encoder", "data")
_SWITCH = {"on": True, "off": False}
_WHOLE_TEXT = {"no limit: whole reports": 1_000_000}


class _Field(QWidget):
    def __init__(self, name: str, choices: tuple[Path | str, ...], value: object) -> None:
        super().__init__()
        option, self._is_path = _OPTIONS.get(name), name in (*_FILES, *_FOLDERS)
        self.caption, self._kind = option.caption if option else "Case-level file", option and option.kind
        self._is_list = bool(option and option.is_list)
        self._named: dict[str, Any] = {
            str(each): each for each in choices or (option.choices if option else ())
        }
        self._named |= _SWITCH if self._kind is bool else _WHOLE_TEXT if name == "max_words" else {}
        self.box = QComboBox(
            editable=self._is_path or self._is_list or self._kind is int, minimumContentsLength=30
        )
        self.box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.box.setAccessibleName(self.caption)
        self.box.addItems(["", *self._named])
        written = ",".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
        self.box.setCurrentText(next((text for text, each in self._named.items() if each == value), written))
        asks = (("File…", _FILES, self._ask_for_file), ("Folder…", _FOLDERS, self._ask_for_folder))
        buttons = [plain.button(text, ask) for text, names, ask in asks if name in names]
        fill(self, row((self.box, 1), *buttons), 0)

    def value(self) -> Any:
        if (text := self.box.currentText().strip()) in self._named or not text:
            return self._named.get(text)
        if self._is_list:
            return tuple(name.strip() for name in text.split(",") if name.strip())
        return Path(text) if self._is_path else (int(text) or None) if text.isdecimal() else None

    def _ask_for_file(self) -> None:
        PathDialog(self.caption, self, self._take).open()

    def _ask_for_folder(self) -> None:
        PathDialog(self.caption, self, self._take).for_folder().open()

    def _take(self, path: Path) -> None:
        self.box.setCurrentText(str(path))


class ModelHintsDialog(Dialog):
    answered = Signal(object)
    """With the `ModelSource` to try next."""

    def __init__(self, source: ModelSource, question: NeedsHints, parent: QWidget) -> None:
        super().__init__(
            "More is needed to open this model" if question.needs else "Model settings", parent, "Open"
        )
        self._source, self._needs, form = source, question.needs, QFormLayout()
        self.fields = {name: _Field(name, question.choices, None) for name in question.needs}
        self.fields |= {name: _Field(name, (), getattr(source.hints, name)) for name in question.optional}
        for name, field in self.fields.items():
            form.addRow(
                field.caption + " (optional)" * (bool(self._needs) and name not in self._needs), field
            )
            field.box.currentTextChanged.connect(self._check)
        self.no_encoder = QCheckBox("Continue without an encoder, for report embeddings (.npy, .npz)")
        self.no_encoder.toggled.connect(self._check)
        self.set_contents(plain.label(str(question), wrap=True), form, self.no_encoder)
        self.no_encoder.setVisible("encoder" in question.needs)
        self.setMinimumWidth(720)
        self._check()

    def accept(self) -> None:
        answers = {name: field.value() for name, field in self.fields.items()}
        if self.no_encoder.isChecked() or answers.get("encoder"):
            answers["no_encoder"] = self.no_encoder.isChecked()
        super().accept()
        self.answered.emit(replace(self._source, hints=replace(self._source.hints, **answers), asks=True))

    def _check(self) -> None:
        is_complete = all(self.fields[name].value() is not None for name in self._needs)
        is_valid = all(
            each.value() is not None or not each.box.currentText().strip() for each in self.fields.values()
        )
        self.ok_button.setEnabled(is_valid and (self.no_encoder.isChecked() or is_complete))
