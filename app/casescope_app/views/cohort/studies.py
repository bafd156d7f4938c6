"""The pages that run the model again over the cohort."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QCheckBox, QSpinBox

from casescope.limits import MAX_REPORTS_PER_CASE
from casescope.studies.ablation import MEASURES, head_ablation
from casescope.studies.phrases import class_phrases
from casescope.studies.reports_seen import reports_seen
from casescope.studies.what_if import Alteration, what_if
from casescope_app.control.studies import Studies, Work
from casescope_app.views.study_page import StudyPage
from casescope_app.views.what_if import RulesMenu
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice

_CELLS = {
    "Block no cell": (),
    "Block the last report's view of itself": ((-1, -1),),
    "… of the one before": ((-1, -2),),
    "… of the first": ((-1, 0),),
}
_HOW = [("Isolate (self-only)", "isolate"), ("Flatten (uniform)", "flatten"), ("Mute", "mute")]


class WhatIfPage(StudyPage):
    def __init__(self, studies: Studies) -> None:
        self.rules_button = plain.button("Change the attention", role="menu")
        self.cell_box = Choice("Cell to block", list(_CELLS.items()), 12)
        self.keep_box = QSpinBox(prefix="Keep the last ", maximum=MAX_REPORTS_PER_CASE)
        self.shuffle_box = QCheckBox("Shuffle")
        self.keep_box.setSpecialValueText("Keep all reports")
        self.keep_box.setAccessibleName("How many of the last reports to keep")
        purpose = "Choose one or more changes, and run to see what they do to each task, over every case."
        super().__init__(
            studies, "What if", purpose, self.rules_button, self.cell_box, self.keep_box, self.shuffle_box
        )
        self.rules_menu = RulesMenu(self)
        self.rules_button.setMenu(self.rules_menu)
        self.rules_menu.chosen.connect(self._say_rules)

    def refresh(self) -> None:
        super().refresh()
        if (info := self.studies.info) and info != self.rules_menu.info:
            self.rules_menu.info, self.rules_menu.rules = info, info.rules

    def work(self) -> Work[Any]:
        rules = replace(self.rules_menu.rules, blocked_cells=self.cell_box.value())
        return partial(
            what_if, alteration=Alteration(rules, self.keep_box.value() or None, self.shuffle_box.isChecked())
        )

    def _say_rules(self) -> None:
        if info := self.studies.info:
            self.status.setText(", ".join(self.rules_menu.rules.changes_from(info.rules)))


class AblationPage(StudyPage):
    def __init__(self, studies: Studies) -> None:
        self.how_box = Choice("What is done to a head", _HOW)
        self.which_box = Choice("Which heads", [("each head", False), ("all but each head", True)])
        purpose = (
            "Isolate each head to take away only its context, flatten it to take away its choice, or mute it."
        )
        super().__init__(studies, "Which head carries the context?", purpose, self.how_box, self.which_box)
        self.measure_box = Choice(
            "What the figure shows", [(title, name) for name, title in MEASURES.items()]
        )
        self.measure_box.setCurrentIndex(list(MEASURES).index("log_loss"))
        self.controls.addWidget(self.measure_box)
        self.panes.setSizes([3000, 2000])
        self.measure_box.chosen.connect(self.show_result)

    def work(self) -> Work[Any]:
        return partial(head_ablation, how=self.how_box.value(), all_but_one=self.which_box.value())

    def show_result(self) -> None:
        if result := self.result:
            notes = [*result.remarks(), "A grey number in an uncoloured cell is within noise."]
            self.show_parts(result.caption, result.table(), result.figure(self.measure_box.value()), notes)


class ReportsSeenPage(StudyPage):
    def __init__(self, studies: Studies) -> None:
        purpose = "Cuts each case after its first one, two, three … reports."
        super().__init__(studies, "Accuracy against reports seen", purpose)
        self._task = ""

    def work(self) -> Work[Any]:
        return reports_seen

    def refresh(self) -> None:
        if self.result and self._task != self.studies.task:
            self.show_result()
        super().refresh()

    def show_result(self) -> None:
        result, self._task = self.result, self.studies.task
        figure = result.figure(self._task) if self._task in result.tasks else None
        self.show_parts(result.caption, result.table(), figure, result.remarks())


class PhrasesPage(StudyPage):
    def __init__(self, studies: Studies) -> None:
        self.class_box = Choice("Class", characters=26)
        purpose = (
            "A hospital's name, a stamp or a form's heading among a class's phrases suggests a learned "
            "shortcut."
        )
        super().__init__(studies, "A class's strongest phrases", purpose, self.class_box, beside=True)

    def refresh(self) -> None:
        """It starts on the open case's class."""
        super().refresh()
        if (info := self.studies.info) and self.studies.task in (task.name for task in info.tasks):
            task, answer = info.task(self.studies.task), self.studies.state.answers.get(self.studies.task)
            chosen = (
                self.class_box.value() if self.class_box.value() in task.labels else answer and answer.guess
            )
            self.class_box.offer([(task.describe(label), label) for label in task.labels], chosen)

    def work(self) -> Work[Any]:
        return partial(class_phrases, task_name=self.studies.task, label=self.class_box.value())
