"""Changes to try on the open case, or on a cohort. None of them is stored."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from casescope.model_info import HEAD_RULES, PARAMETER_FREE_ALIGNMENTS, AttentionRules, ModelInfo
from casescope_app.control.case_state import CaseState
from casescope_app.dialogs.report_text import ReportTextDialog
from casescope_app.widgets import plain
from casescope_app.widgets.layouts import fill, row
from casescope_app.widgets.pages import Page

CAUTION = "For research and review, not diagnosis."
_VERBS = {"muted_heads": "Mute", "uniform_heads": "Make uniform", "self_only_heads": "Make self-only"}


class RulesMenu(QMenu):
    chosen = Signal(object)
    """With the new `AttentionRules`."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.info: ModelInfo | None = None
        self.rules = AttentionRules()
        self._submenus = {
            name: QMenu(verb, self) for name, verb in (_VERBS | {"alignment": "Alignment"}).items()
        }
        self.aboutToShow.connect(self.refill)
        self.triggered.connect(self._choose)

    def refill(self) -> None:
        for menu in (self, *self._submenus.values()):
            menu.clear()
        if self.info is None:
            return
        rules, heads = self.rules, frozenset(range(self.info.heads))
        for name in HEAD_RULES:
            own = getattr(rules, name)
            for text, chosen in (
                *((f"Head {head + 1}", frozenset([head])) for head in sorted(heads)),
                ("Every head", heads),
            ):
                changes = {each: getattr(rules, each) - chosen for each in HEAD_RULES}
                changes[name] = own - chosen if chosen <= own else own | chosen
                _offer(self._submenus[name], text, chosen <= own, replace(rules, **changes))
        for alignment in dict.fromkeys((self.info.alignment, *PARAMETER_FREE_ALIGNMENTS)):
            changed = replace(rules, alignment=alignment)
            _offer(self._submenus["alignment"], alignment, changed == rules, changed)
        for menu in self._submenus.values():
            self.addMenu(menu)
        _offer(self, "Forward mask", rules.forward_mask, replace(rules, forward_mask=not rules.forward_mask))
        _offer(self, "Hard attention", rules.hard, replace(rules, hard=not rules.hard))

    def _choose(self, action: QAction) -> None:
        self.rules = action.data()
        self.chosen.emit(self.rules)


def _offer(menu: QMenu, text: str, is_on: Any, rules: AttentionRules) -> None:
    action = menu.addAction(text)
    action.setCheckable(True)
    action.setChecked(bool(is_on))
    action.setData(rules)


class WhatIfBar(Page):
    def __init__(self, state: CaseState) -> None:
        super().__init__()
        self._state = state
        self.changes, self.reports_menu, self.rules_menu = plain.Elided(""), QMenu(self), RulesMenu(self)
        self.edits = [
            self.reports_menu.addAction(text, slot)
            for text, slot in (
                ("Leave this report out\tX", self.leave_out),
                ("Move it earlier", self._move_earlier),
                ("Move it later", self._move_later),
                ("Edit its text…", self._ask_for_edit),
                ("Add a report…", self._ask_for_addition),
            )
        ]
        self.reports_button = plain.button(
            "Change the reports", self.reports_menu, "Try a what-if. Nothing is stored (W)"
        )
        self.rules_button = plain.button(
            "Change the attention", self.rules_menu, "Try a what-if. Nothing is stored"
        )
        self.reset_button = plain.button("Reset", state.reset_what_if, "Back to the stored case", "primary")
        self.changes.setContentsMargins(8, 0, 0, 0)
        fill(self, row((self.changes, 1), self.reports_button, self.rules_button, self.reset_button), 3)
        self.rules_menu.chosen.connect(state.change_rules)
        self.follow(state.changed)

    def refresh(self) -> None:
        state, what_if, at = self._state, self._state.current_what_if(), self._state.selection.source
        self.setEnabled(what_if is not None)
        self.changes.setText(f"What if: {state.changes}. Nothing is stored." if state.what_if else CAUTION)
        plain.styled(self, "warning" * bool(state.what_if))
        plain.styled(self.changes, "" if state.what_if else "muted")
        self.reset_button.setEnabled(state.what_if is not None)
        if what_if:
            self.rules_menu.info = state.info
            self.rules_menu.rules = what_if.rules
            count = len(what_if.places)
            for action, can in zip(
                self.edits, (count > 1, at > 0, at < count - 1, state.has_words, state.has_words), strict=True
            ):
                action.setEnabled(can)

    def leave_out(self) -> None:
        what_if, index = self._state.current_what_if(), self._state.selection.source
        if what_if and len(what_if.places) > 1:
            self._state.try_what_if(what_if.without(index), show=index)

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
            dialog = ReportTextDialog(
                "What if this report said…", "Try it", self, case.reports[self._state.selection.source].text
            )
            dialog.text_entered.connect(self._edit)
            dialog.open()

    def _ask_for_addition(self) -> None:
        dialog = ReportTextDialog("What if another report said…", "Try it", self)
        dialog.text_entered.connect(self._add)
        dialog.open()

    def _edit(self, text: str) -> None:
        if what_if := self._state.current_what_if():
            self._state.try_what_if(what_if.edited(index := self._state.selection.source, text), show=index)

    def _add(self, text: str) -> None:
        if (what_if := self._state.current_what_if()) and (stored := self._state.stored_case):
            self._state.try_what_if(what_if.extended(text, stored), show=len(what_if.places))
