"""Seeded random use of the window. CASESCOPE_STRESS_ACTIONS sets how much of it the test runs."""

import random

from PySide6.QtWidgets import QApplication, QDialog

from casescope.model_source import ModelSource
from casescope_app.actions import MENUS
from casescope_app.dialogs.base import Dialog
from casescope_app.dialogs.regrouping import OtherCaseDialog
from casescope_app.dialogs.report_text import PasteDialog

ACTION_IDS = [each.id for menu in MENUS for each in menu.actions() if each.id != "quit"]
TEXTS = ["肺癌 😀\r\n" * 200, "<b>left</b> lung & adenocarcinoma", "colon " * 4000, "?"]


def _last_event(review):
    if review is None:
        return 0
    with review.database.reading():
        return review.database.value("SELECT max(rowid) FROM history") or 0


class Monkey:
    def __init__(self, window, seed, models, inputs):
        self.window, self.random = window, random.Random(seed)
        self.models, self.inputs = models, inputs

    def act(self):
        """One action, often without waiting for the jobs that earlier ones started."""
        window, session, choose = self.window, self.window.session, self.random.choice
        case_tab, review = window.tabs.case, session.review
        bar, why = case_tab.what_if_bar, case_tab.why_pane
        moves = [
            (50, lambda: window.menus.action(choose(ACTION_IDS)).trigger()),
            (8, lambda: window.tabs.go_to(0)),
            (15, lambda: review and session.choose_case(self.random.randrange(len(review.cases)))),
            (6, lambda: session.state.choose_cell(self.random.randrange(4), self.random.randrange(4))),
            (8, lambda: bar.isVisible() and bar.isEnabled() and choose(self._what_ifs(bar)).trigger()),
            (5, lambda: self._pick(why.mode)),
            (8, lambda: self._pick(choose([why.label, why.against, why.head, case_tab.report_pane.shading]))),
            (2, lambda: session.open_model(ModelSource(choose(self.models)))),
            (2, lambda: session.open_cases(choose(self.inputs))),
            (1, self._paste),
            (3, self._regroup),
        ]
        shown, recorded = session.state.stored_case, _last_event(review)
        self.random.choices([move for _, move in moves], [weight for weight, _ in moves])[0]()
        if review and review is session.review:
            signing = "action IN ('accept', 'not reportable', 'flag')"
            query = f"SELECT case_id FROM history WHERE rowid > ? AND {signing}"
            with review.database.reading():
                assert all(case_id == shown.id for (case_id,) in review.database.execute(query, recorded))
        for dialog in window.findChildren(QDialog):
            dialog.reject()

    def check(self):
        """What is on screen belongs to one case."""
        QApplication.processEvents()
        state, tab = self.window.session.state, self.window.tabs.case
        assert "unexpected" not in self.window.banner.text(), self.window.banner.text()
        if state.case is None:
            return
        assert state.stored_case == self.window.session.review.cases[self.window.session.case_index]
        if state.prediction:
            assert (state.prediction.case_id, len(state.prediction.answers)) == (
                state.case.id,
                len(state.case.reports),
            )
        if state.evidence:
            assert state.evidence.task == state.selection.task
            for words, report in zip(state.evidence.reports, state.case.reports, strict=True):
                assert words is None or words.spans.max(initial=0) <= len(report.text)
        if tab.isVisible():
            assert len(tab.report_pane.text.text) == len(state.case.reports[state.selection.source].text)
            assert tab.header.facts.text().startswith(state.shown_id)
            assert len(tab.timeline.rows) == len(state.case.reports)
            for row in tab.values.rows:
                if row.kind == "predicted" and row.value:
                    assert row.value.lower().startswith(state.answers[row.task].label.lower())

    def _what_ifs(self, bar):
        bar.rules_menu.refill()
        return [*bar.edits[:3], *bar.rules_menu.actions()[-2:]]

    def _paste(self):
        self.window.menus.action("paste").trigger()
        for dialog in filter(QDialog.isVisible, self.window.findChildren(PasteDialog)):
            dialog.editor.setPlainText(self.random.choice(TEXTS))
            dialog.extend.setChecked(dialog.extend.isEnabled() and self.random.random() < 0.5)
            dialog.accept()

    def _regroup(self):
        self.window.menus.action(
            self.random.choice(["split", "move", "merge", "supersede", "replaced"])
        ).trigger()
        review = self.window.session.review
        for dialog in filter(QDialog.isVisible, self.window.findChildren(Dialog)):
            if isinstance(dialog, OtherCaseDialog):
                dialog.case_id.setText(review.cases[self.random.choice(list(review.cases))].id)
            dialog.ok_button.click()

    def _pick(self, choice):
        if choice.isVisible() and choice.isEnabled() and choice.count():
            choice.setCurrentIndex(self.random.randrange(choice.count()))
            choice.activated.emit(choice.currentIndex())
