"""The open case, the selection in it, and the model's results for exactly that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from PySide6.QtCore import QObject, Signal

from casescope.cases import Case, fingerprint
from casescope.display.tables import Lazy
from casescope.explain.contributions import Question, strongest_report
from casescope.explain.figures import CaseFigures, report_names
from casescope.model_info import REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK, AttentionRules, ModelInfo, Task
from casescope.oncology.essentials import OPTIONAL_TASKS, reading_order
from casescope.oncology.timeline import report_gist
from casescope.pipeline.scorer import Stages
from casescope.results import (
    INFERRED,
    NO_TUMOURS,
    NOT_APPLICABLE,
    NOT_REPORTABLE,
    Answer,
    CaseSummary,
    Prediction,
    RemovalTest,
    SecondOpinion,
    Tumours,
    WordEvidence,
    WordScores,
)
from casescope.text.identifiers import hide, known_identifiers, without_identifiers
from casescope.workspace.decisions import suggestions
from casescope.workspace.signing import Seen, seal
from casescope_app.control import case_jobs
from casescope_app.control.model_host import ModelHost
from casescope_app.control.selection import Presentation, Selection, WhatIf
from casescope_app.jobs import ignore

Shading = Literal["phrases", "evidence", "words", "lines", "none"]
# More would keep the worker from the open case. A longer case only has its reports encoded, job by job.
_REPORTS_IN_A_JOB_AHEAD = 32


class CaseState(QObject):
    """A change drops every result that depended on it before anyone is told, and requests new ones."""

    changed = Signal()
    words_changed = Signal()
    """Only `evidence`, `attention_words` or `removal` has changed."""

    def __init__(self, host: ModelHost, parent: QObject) -> None:
        super().__init__(parent)
        self._host = host
        self.stages = Stages()
        self.info: ModelInfo | None = None
        self.stored_case: Case | None = None
        self.summary: CaseSummary | None = None
        self.selection = Selection()
        self.presentation = Presentation()
        self.chosen_task = ""
        """The user's. A case that is not reportable opens on that answer instead, since it has no other."""
        self.what_if: WhatIf | None = None
        self.shading: Shading = "phrases"
        self.prediction: Prediction | None = None
        self.before: Prediction | None = None
        """During a what-if, the prediction without it."""
        self.evidence: WordEvidence | None = None
        self.attention_words: WordScores | None = None
        self.removal: RemovalTest | None = None
        self._follows_evidence = self._awaits_screening = True
        self._prepared: case_jobs.Prepared | None = None
        self._figures: CaseFigures | None = None
        self._hidden: tuple[Case, Case] | None = None
        self.new_reports: Sequence[int] = ()
        """The positions of those that have come or changed since the case was signed off."""
        host.changed.connect(self.forget_prepared)

    @property
    def case(self) -> Case | None:
        """As shown: with the what-if's changes, and without identifiers if they are hidden."""
        if (case := self._modelled) is None or not self.presentation.hides_identifiers:
            return case
        if self._hidden is None or self._hidden[0] is not case:
            self._hidden = case, without_identifiers(case)
        return self._hidden[1]

    @property
    def _modelled(self) -> Case | None:
        return self.what_if.case if self.what_if else self.stored_case

    @property
    def seen(self) -> Seen | None:
        """What a sign-off would stand for."""
        summary = self.prediction.summary() if self.prediction else self.summary
        return Seen(seal(self.stored_case), suggestions(summary)) if self.stored_case else None

    def hiding(self, text: str) -> str:
        """Something that is said of the open case, as it may be shown."""
        if self.stored_case is None or not self.presentation.hides_identifiers:
            return text
        return hide(text, known_identifiers(self.stored_case))

    @property
    def shown_id(self) -> str:
        if self._modelled is None:
            return ""
        return "This case" if self.presentation.hides_identifiers else self._modelled.id

    @property
    def subject(self) -> str:
        """What a plot of the results is of."""
        if self._modelled is None or self.info is None:
            return ""
        return f"{self.shown_id}, by {self.info.name}" + f"; what if: {self.changes}" * bool(self.what_if)

    @property
    def changes(self) -> str:
        """The what-if's, in words."""
        what_if, case, info = self.what_if, self.stored_case, self.info
        return what_if.describe(case, info.rules) if what_if and case and info else ""

    @property
    def places(self) -> Sequence[int]:
        """Each shown report's in the stored case."""
        if self.what_if:
            return self.what_if.places
        return range(len(self.stored_case.reports) if self.stored_case else 0)

    @property
    def tumours(self) -> Tumours:
        return self.prediction.tumours if self.prediction else NO_TUMOURS

    @property
    def figures(self) -> CaseFigures | None:
        if (case := self.case) is None or (prediction := self.prediction) is None:
            return None
        kept = self._figures
        if kept is None or (kept.prediction, kept.caption) != (prediction, self.subject):
            notes = Lazy(
                range(len(case.reports)), lambda at: report_gist(case.reports[at], at, prediction.tumours)
            )
            names = report_names(case, self.places)
            self._figures = CaseFigures(prediction, self.subject, names, notes, self.before, self.places)
        return self._figures

    @property
    def listed_tasks(self) -> list[Task]:
        """Review leaves out those that do not apply, or that the reports state."""
        tasks, answers = reading_order(self.info.tasks) if self.info else [], self.answers
        if self.presentation.for_research or not self.info:
            return tasks
        names, by_part = [task.name for task in tasks], self.info.reads_by_part
        left_out = {name for name, each in answers.items() if each.flag in (NOT_REPORTABLE, NOT_APPLICABLE)}
        left_out |= {SUBSITE_TASK} if SITE_TASK in names else set()
        inferred = {name for name, each in answers.items() if each.source == INFERRED}
        left_out |= OPTIONAL_TASKS - inferred if by_part else set()
        return [task for task in tasks if task.name not in left_out or task.name == self.selection.task]

    @property
    def is_live(self) -> bool:
        """The model that the case's answers belong to is loaded."""
        loaded = self._host.info
        return loaded is not None and self.info is not None and loaded.digest == self.info.digest

    @property
    def has_words(self) -> bool:
        case = self.stored_case
        return bool(case and self.info and self.info.reads_text_of(case))

    @property
    def answers(self) -> Mapping[str, Answer]:
        """At the selected report. The stored ones stand in until the model replies."""
        if self.prediction:
            return self.prediction.answers[self.selection.report]
        stored_applies = (
            self.summary and not self.what_if and self.selection.report == self.summary.report_count - 1
        )
        return self.summary.answers if self.summary and stored_applies else {}

    @property
    def second_opinions(self) -> tuple[SecondOpinion, ...]:
        """On the answers at the selected report."""
        return self.prediction.second_opinions[self.selection.report] if self.prediction else ()

    @property
    def stored_tumours(self) -> Tumours | None:
        """Without any what-if."""
        stored = self.before if self.what_if else self.prediction
        return stored.tumours if stored else None

    def open(
        self,
        case: Case | None,
        info: ModelInfo | None,
        summary: CaseSummary | None,
        new_reports: Sequence[int] = (),
    ) -> None:
        """The same case under the same model, as on another device, keeps its selection and its what-if."""
        same_model = info is not None and self.info is not None and info.digest == self.info.digest
        if not (same_model and case == self.stored_case):
            last = len(case.reports) - 1 if case else 0
            tasks = [task.name for task in info.tasks] if info else []
            wanted = self.chosen_task
            task = self.chosen_task = next(
                (name for name in (wanted, SITE_TASK, *tasks) if name in tasks), wanted
            )
            self.selection = Selection(
                last, max(new_reports, default=last), task, head=self.selection.head if same_model else None
            )
            self.what_if, self._follows_evidence, self._awaits_screening = None, not new_reports, True
            if summary:
                self._screen(summary.answers)
        if self.shading in ("words", "lines") and not (info and info.has_word_attention):
            self.shading = "phrases"
        self.stored_case, self.info, self.summary, self.new_reports = case, info, summary, new_reports
        self._predict()

    def prepare(self, case: Case) -> None:
        """Work out the case that will probably be opened next. If that fails, opening it will say why."""
        if not self.is_live or (self._prepared and self._prepared.case == case):
            return
        if len(case.reports) > _REPORTS_IN_A_JOB_AHEAD:
            self._encode_ahead(case, 0)
        else:
            work = partial(case_jobs.prepare, self.stages, case, self.chosen_task)
            self._host.submit("ahead", work, self._take_prepared, ignore)

    def forget_prepared(self) -> None:
        self._host.worker.cancel("ahead")
        self._prepared = None

    def present(self, presentation: Presentation) -> None:
        """Review shows the stored case's final answers, whatever Research had picked."""
        self.presentation = presentation
        if not presentation.for_research and self.stored_case:
            self.reset_what_if()
            self.shading, last = "phrases", len(self.stored_case.reports) - 1
            self._select(replace(self.selection, report=last, label=None, against=None, head=None))
            self._request_words()
        self.changed.emit()

    def choose_report(self, index: int) -> None:
        self.choose_cell(index, index)

    def choose_cell(self, query: int, key: int) -> None:
        query = query if self.presentation.for_research else self.selection.report
        if self._modelled and min(query, key) >= 0 and max(query, key) < len(self._modelled.reports):
            self._follows_evidence = False
            self._select(replace(self.selection, report=query, source=key))

    def choose_source(self, index: int) -> None:
        self.choose_cell(self.selection.report, index)

    def choose_task(self, name: str) -> None:
        if self.info is None or any(task.name == name for task in self.info.tasks):
            self.chosen_task, self._awaits_screening = name, False
            if name == self.selection.task:
                self.changed.emit()
            else:
                self._select(self._following(replace(self.selection, task=name, label=None, against=None)))

    def follow_task(self, name: str) -> None:
        """Choose it, and go to the report that says the most about it."""
        self._follows_evidence = True
        self.choose_task(name)
        self._select(self._following(self.selection))

    def choose_classes(self, label: str | None, against: str | None) -> None:
        self._select(replace(self.selection, label=label, against=against))

    def choose_head(self, head: int | None) -> None:
        self._select(replace(self.selection, head=head))

    def step_report(self, step: int) -> None:
        chosen = self.selection
        self.choose_report((chosen.report if self.presentation.for_research else chosen.source) + step)

    def step_task(self, step: int) -> None:
        if self.info:
            names = [task.name for task in self.listed_tasks]
            self.follow_task(names[(names.index(self.selection.task) + step) % len(names)])

    def step_head(self) -> None:
        following = 0 if self.selection.head is None else self.selection.head + 1
        self.choose_head(following if self.info and following < self.info.heads else None)

    def choose_shading(self, shading: Shading) -> None:
        self.shading = shading
        self._request_words()
        self.changed.emit()

    def current_what_if(self) -> WhatIf | None:
        """What a further change starts from; None if the model cannot be asked."""
        if self.stored_case is None or self.info is None or not self.is_live:
            return None
        return self.what_if or WhatIf.of(self.stored_case, self.info.rules)

    def try_what_if(self, what_if: WhatIf | None, show: int | None = None) -> None:
        """None resets. The answers shown are the last report's, beside the words of report `show`."""
        if self.stored_case is None or self.info is None:
            return
        unchanged = what_if == WhatIf.of(self.stored_case, self.info.rules)
        self.what_if, self._follows_evidence = None if unchanged else what_if, False
        last = len((self._modelled or self.stored_case).reports) - 1
        if show is not None or what_if is None:
            self.selection = replace(
                self.selection, report=last, source=last if show is None else min(show, last)
            )
        self._predict()

    def change_rules(self, rules: AttentionRules) -> None:
        if what_if := self.current_what_if():
            self.try_what_if(replace(what_if, rules=rules))

    def reset_what_if(self) -> None:
        if self.what_if:
            self.try_what_if(None)

    def test_removal(self) -> None:
        if self._modelled and self.prediction and self.has_words:
            work = partial(case_jobs.test_removal, self._modelled, self.question)
            self._host.submit("removal", work, self._take_removal)

    def _select(self, selection: Selection) -> None:
        if selection == self.selection:
            return
        question, source = self.question, self.selection.source
        self.selection = selection
        if question != self.question:
            self._drop_words()
        if source != selection.source:
            self.attention_words = None
        self._request_words()
        self.changed.emit()

    def _screen(self, answers: Mapping[str, Answer]) -> None:
        answer = answers.get(self.selection.task)
        if self._awaits_screening and answer and answer.flag == NOT_REPORTABLE:
            self.selection = replace(self.selection, task=REPORTABLE_TASK)
        self._awaits_screening = False

    def _following(self, selection: Selection) -> Selection:
        """Until the user picks a report, the text shown is that of the one that contributes the most."""
        if self.prediction is None or not self._follows_evidence:
            return selection
        return replace(selection, source=strongest_report(self.prediction, selection.task, selection.report))

    @property
    def question(self) -> Question:
        chosen = self.selection
        return Question(chosen.task, chosen.report, chosen.label, chosen.against, self._rules())

    def _rules(self) -> AttentionRules | None:
        return self.what_if.rules if self.what_if else None

    def _predict(self) -> None:
        self._host.worker.cancel("case")
        self.prediction = self.before = None
        self._drop_words()
        prepared = self._prepared
        self.forget_prepared()
        if prepared and self.is_live and not self.what_if and _is_same(prepared.case, self._modelled):
            self._host.worker.pause_streams()
            self._take_prediction((prepared.prediction, None), prepared)
            return
        if self._modelled and self.is_live:
            unchanged = self.stored_case if self.what_if else None
            work = partial(case_jobs.predict, self.stages, self._modelled, self._rules(), unchanged)
            self._host.submit("case", work, self._take_prediction)
        self.changed.emit()

    def _drop_words(self) -> None:
        for channel in ("words", "removal"):
            self._host.worker.cancel(channel)
        self.evidence = self.attention_words = self.removal = None

    def _request_words(self) -> None:
        case, source = self._modelled, self.selection.source
        if case is None or self.prediction is None or not self.has_words:
            return
        if self.shading in ("phrases", "evidence"):
            is_visible = not self.prediction.masked[self.selection.report, source]
            if self.evidence is None or (is_visible and self.evidence.reports[source] is None):
                work = partial(case_jobs.find_evidence, case, self.question, source)
                self._host.submit("words", work, self._take_evidence)
        elif self.shading != "none":
            self.attention_words = None
            attend = partial(case_jobs.find_attention, case.reports[source], self.shading == "lines")
            self._host.submit("words", attend, partial(self._take_attention, source))

    def _encode_ahead(self, case: Case, start: int) -> None:
        if start < len(case.reports):
            work = partial(case_jobs.encode, case, start, start + _REPORTS_IN_A_JOB_AHEAD)
            self._host.submit("ahead", work, partial(self._encode_ahead, case), ignore)

    def _take_prepared(self, prepared: case_jobs.Prepared) -> None:
        self._prepared = prepared

    def _take_prediction(
        self, predictions: tuple[Prediction, Prediction | None], prepared: case_jobs.Prepared | None = None
    ) -> None:
        self.prediction, self.before = predictions
        self._screen(self.prediction.answers[-1])
        self.selection = self._following(self.selection)
        if prepared and prepared.question == self.question:
            self.evidence = prepared.evidence
        self._request_words()
        self.changed.emit()

    def _take_evidence(self, evidence: WordEvidence) -> None:
        self.evidence = evidence
        self.words_changed.emit()

    def _take_attention(self, source: int, words: WordScores) -> None:
        if source == self.selection.source:
            self.attention_words = words
            self.words_changed.emit()

    def _take_removal(self, removal: RemovalTest) -> None:
        self.removal = removal
        self.words_changed.emit()


def _is_same(case: Case, other: Case | None) -> bool:
    """Also in the word ids and embeddings, which `==` leaves out."""
    return other is not None and case == other and fingerprint(case.reports) == fingerprint(other.reports)
