"""The form in which the user corrects how an input is read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QFormLayout, QMenu, QPushButton, QSizePolicy, QWidget

from casescope.readers.imported import Layout
from casescope.readers.options import ReadOptions
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice, Options

_AUTOMATIC = "Automatic"
Field = TypeVar("Field", bound="OptionChoice | ColumnsChoice")
_ASK = object()
_SEPARATORS: Options = (("Comma", ","), ("Semicolon", ";"), ("Tab", "\t"), ("Pipe", "|"))
_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "mac-roman", "cp850", "cp932", "gb18030")
_ORDERS: Options = (("Date", "date"), ("Report number", "number"), ("As in the input", "row"))
_DATE_STYLES: Options = (("Day first (31/12)", True), ("Month first (12/31)", False))
_COLUMN_OPTIONS = ("case_columns", "text_columns", "report_column", "date_column", "order_column")


class OptionChoice(Choice):
    """One of several values, or None for whatever is detected."""

    def offer(self, options: Options, value: object, detected: str = "") -> None:
        listed = [(f"{_AUTOMATIC}: {detected}" if detected and value is None else _AUTOMATIC, None), *options]
        if all(value != each for _, each in listed):
            listed.append((str(value), value))
        super().offer(listed, value)


class ColumnsChoice(QPushButton):
    """Any number of columns, ticked in a menu, or None for whatever is detected."""

    chosen = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__(autoDefault=False)
        self.setAccessibleName(name)
        self._ticked: tuple[str, ...] = ()
        self._menu = QMenu(self)
        self._menu.triggered.connect(self._announce)
        self.setMenu(self._menu)
        self.setStyleSheet("QPushButton { text-align: left; padding-left: 18px }")

    def offer(self, names: Sequence[str], value: tuple[str, ...] | None, detected: tuple[str, ...]) -> None:
        self._ticked = detected if detected or value is None else value
        caption = " + ".join(self._ticked) or "none"
        self.setText(plain.caption(f"{_AUTOMATIC}: {caption}" if value is None else caption))
        self.setToolTip(plain.tooltip(caption))
        for action in self._menu.actions():
            self._menu.removeAction(action)
            action.deleteLater()
        self._menu.addAction(_AUTOMATIC)
        self._menu.addSeparator()
        for name in names:
            action = self._menu.addAction(plain.caption(name))
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name in self._ticked)

    def _announce(self, action: QAction) -> None:
        if not action.isCheckable():
            self.chosen.emit(None)
            return
        others = tuple(name for name in self._ticked if name != action.data())
        self._ticked = (*others, action.data()) if action.isChecked() else others
        self.chosen.emit(self._ticked)


class FileChoice(OptionChoice):
    """A .npy file, or None."""

    def offer_file(self, path: Path | None) -> None:
        self.offer([*([(path.name, path)] if path else []), ("Choose a .npy file…", _ASK)], path)
        self.setItemText(0, "None")

    def _announce(self) -> None:
        if self.value() is not _ASK:
            super()._announce()
            return
        name, _ = QFileDialog.getOpenFileName(
            self, "Embeddings, one for each row", "", "NumPy arrays (*.npy)"
        )
        self.chosen.emit(Path(name) if name else None)


class ChoicesForm(QWidget):
    """Shows only the choices that the input's format has."""

    changed = Signal()

    def __init__(self, options: ReadOptions) -> None:
        super().__init__()
        self.options = options
        self.fields: dict[str, OptionChoice | ColumnsChoice] = {}
        """By the name of the option that each sets."""
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        self._sheet = self._add(OptionChoice, "&Sheet", "sheet")
        self._case = self._add(ColumnsChoice, "C&ase", "case_columns")
        self._text = self._add(ColumnsChoice, "&Text", "text_columns")
        self._report = self._add(OptionChoice, "&Report id", "report_column")
        self._date = self._add(OptionChoice, "&Date", "date_column")
        self._number = self._add(OptionChoice, "Report &number", "order_column")
        self._order = self._add(OptionChoice, "Order &by", "order_by")
        self._day_first = self._add(OptionChoice, "Date st&yle", "day_first")
        self._separator = self._add(OptionChoice, "Se&parator", "separator")
        self._encoding = self._add(OptionChoice, "&Encoding", "encoding")
        self._one_case = self._add(OptionChoice, "&Files", "one_case")
        self._by_tumour = self._add(OptionChoice, "A case &is", "by_tumour")
        self._embeddings = self._add(FileChoice, "E&mbeddings", "embeddings")
        self.show_layout(Layout(""))

    def show_layout(self, layout: Layout, order: str = "") -> None:
        options, columns = self.options, layout.columns
        names = [("None", ""), *((name, name) for name in columns.names)]
        separator = next((name for name, each in _SEPARATORS if each == layout.separator), layout.separator)
        self._sheet.offer([(name, name) for name in layout.sheets], options.sheet, layout.sheet)
        self._case.offer(columns.names, options.case_columns, columns.case)
        self._text.offer(columns.names, options.text_columns, columns.text)
        self._report.offer(names, options.report_column, columns.report or "none")
        self._date.offer(names, options.date_column, columns.date or "none")
        self._number.offer(names, options.order_column, columns.order or "none")
        self._order.offer(_ORDERS, options.order_by, order)
        self._day_first.offer(_DATE_STYLES, options.day_first)
        self._separator.offer(_SEPARATORS, options.separator, separator.lower())
        self._encoding.offer([(name, name) for name in _ENCODINGS], options.encoding, layout.encoding)
        self._one_case.offer([("All are one case", True)], options.one_case or None, "by subfolder")
        self._by_tumour.offer([("A tumour", True), ("A patient", False)], options.by_tumour)
        self._embeddings.offer_file(Path(options.embeddings) if options.embeddings else None)
        applies = dict.fromkeys(_COLUMN_OPTIONS, bool(columns.names)) | {
            "sheet": len(layout.sheets) > 1,
            "order_by": bool(columns.names) or layout.format in (Layout.HL7, Layout.FHIR),
            "embeddings": bool(columns.names),
            "day_first": bool(columns.date),
            "separator": bool(layout.separator or layout.format == Layout.TEXT),
            "encoding": bool(layout.encoding) or layout.format == Layout.FOLDER,
            "one_case": layout.format == Layout.FOLDER,
            "by_tumour": layout.format == Layout.BARDI,
        }
        for option, field in self.fields.items():
            # A choice that was made stays in reach, even if it is what stops the file from being read.
            made = option != "by_tumour" and getattr(options, option) != getattr(ReadOptions(), option)
            self._form.setRowVisible(field, applies[option] or made)

    def lead_to(self, option: str) -> None:
        self._form.setRowVisible(self.fields[option], True)
        self.show()
        self.fields[option].setFocus()

    def _add(self, kind: type[Field], caption: str, option: str) -> Field:
        field = self.fields[option] = kind(caption.replace("&", ""))
        field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        field.chosen.connect(self._choose)
        self._form.addRow(caption, field)
        return field

    def _choose(self, value: object) -> None:
        [option] = (name for name, field in self.fields.items() if field is self.sender())
        changes: dict[str, Any] = {option: bool(value) if option == "one_case" else value}
        if option in ("sheet", "separator"):  # They give other columns.
            changes |= dict.fromkeys(_COLUMN_OPTIONS)
        self.options = replace(self.options, **changes)
        self.changed.emit()
