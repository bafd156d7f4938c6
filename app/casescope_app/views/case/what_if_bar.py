"""Changes to try on the open case. None of them is stored."""

from dataclasses import replace

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QWidget

from casescope.model_info import PARAMETER_FREE_ALIGNMENTS, Alignment
from casescope_app.control.case_state import CaseState
from casescope_app.dialogs.report_text import ReportTextDialog
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import fill, row

ALIGNMENT_NAMES: dict[Alignment, str] = {
    "scaled-dot": "Scaled dot",
    "dot": "Dot-product",
    "general": "General",
    "additive": "Additive",
    "content": "Content-based",
    "location": "Location-based",
}


class WhatIfBar(QWidget):
    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state = state
        self._subject = plain.label()
        self.leave_out_button = self._button("Leave out", "Run the case without this report")
        self.earlier_button = self._button("◀ Earlier", "Move this report one place earlier")
        self.later_button = self._button("Later ▶", "Move this report one place later")
        self.edit_button = self._button("Edit…", "Change this report's text")
        self.add_button = self._button("Add…", "Try one more report at the end")
        self.forward_mask = QCheckBox("Forward mask")
        self.hard = QCheckBox("Hard attention")
        self.alignment = Choice("How a query scores a key")
        self.heads_menu = QMenu(self)
        mute = self._button("Mute heads", "A muted head passes nothing on")
        mute.setMenu(self.heads_menu)
        edits = (
            self.leave_out_button,
            self.earlier_button,
            self.later_button,
            self.edit_button,
            self.add_button,
        )
        fill(self, row(self._subject, *edits, None, self.forward_mask, self.hard, self.alignment, mute), 0)

        self.leave_out_button.clicked.connect(self.leave_out)
        self.earlier_button.clicked.connect(self._move_earlier)
        self.later_button.clicked.connect(self._move_later)
        self.edit_button.clicked.connect(self._ask_for_edit)
        self.add_button.clicked.connect(self._ask_for_addition)
        for changed in (
            self.forward_mask.clicked,
            self.hard.clicked,
            self.alignment.chosen,
            self.heads_menu.triggered,
        ):
            changed.connect(self._change_rules)

    def show_state(self) -> None:
        what_if, info, index = self._state.current_what_if(), self._state.info, self._state.selection.source
        self.setEnabled(what_if is not None)
        if what_if is None or info is None:
            return
        count, rules = len(what_if.case.reports), what_if.rules
        self._subject.setText(f"Report {index + 1}:")
        self.leave_out_button.setEnabled(count > 1)
        self.earlier_button.setEnabled(index > 0)
        self.later_button.setEnabled(index < count - 1)
        for button in (self.edit_button, self.add_button):
            button.setEnabled(self._state.has_words)
        self.forward_mask.setChecked(rules.forward_mask)
        self.hard.setChecked(rules.hard)
        alignments = dict.fromkeys((info.alignment, *PARAMETER_FREE_ALIGNMENTS))
        self.alignment.offer([(ALIGNMENT_NAMES[name], name) for name in alignments], rules.alignment)
        if len(self.heads_menu.actions()) != info.heads:
            self.heads_menu.clear()
            for head in range(info.heads):
                self.heads_menu.addAction(QAction(f"Mute head {head + 1}", self.heads_menu, checkable=True))
        for head, action in enumerate(self.heads_menu.actions()):
            action.setChecked(head in rules.muted_heads)

    def leave_out(self) -> None:
        what_if, index = self._state.current_what_if(), self._state.selection.source
        if what_if and len(what_if.case.reports) > 1:
            self._state.try_what_if(what_if.without(index), show=index)

    def _button(self, caption: str, meaning: str) -> QPushButton:
        button = QPushButton(caption)
        button.setToolTip(meaning)
        button.setMinimumWidth(40)
        return button

    def _move_earlier(self) -> None:
        self._move(-1)

    def _move_later(self) -> None:
        self._move(+1)

    def _move(self, step: int) -> None:
        if what_if := self._state.current_what_if():
            index = self._state.selection.source
            self._state.try_what_if(what_if.moved(index, index + step), show=index + step)

    def _ask_for_edit(self) -> None:
        if case := self._state.case:
            index = self._state.selection.source
            dialog = ReportTextDialog(
                f"What if report {index + 1} said…", "Try it", self, case.reports[index].text
            )
            self._open(dialog).text_entered.connect(self._edit)

    def _ask_for_addition(self) -> None:
        self._open(ReportTextDialog("What if another report said…", "Try it", self)).text_entered.connect(
            self._add
        )

    def _open(self, dialog: ReportTextDialog) -> ReportTextDialog:
        dialog.open()
        return dialog

    def _edit(self, text: str) -> None:
        if what_if := self._state.current_what_if():
            index = self._state.selection.source
            self._state.try_what_if(what_if.edited(index, text), show=index)

    def _add(self, text: str) -> None:
        if what_if := self._state.current_what_if():
            self._state.try_what_if(what_if.extended(text), show=len(what_if.case.reports))

    def _change_rules(self) -> None:
        if what_if := self._state.current_what_if():
            rules = replace(
                what_if.rules,
                forward_mask=self.forward_mask.isChecked(),
                hard=self.hard.isChecked(),
                alignment=next(name for name in ALIGNMENT_NAMES if name == self.alignment.value()),
                muted_heads=frozenset(
                    i for i, action in enumerate(self.heads_menu.actions()) if action.isChecked()
                ),
            )
            self._state.try_what_if(replace(what_if, rules=rules))
