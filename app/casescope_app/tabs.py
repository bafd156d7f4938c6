"""The five tabs. All but the first are built when first needed, and only the visible one is kept current."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from casescope.workspace.store import Workspace
from casescope_app.control.session import Session
from casescope_app.control.studies import Studies
from casescope_app.jobs import Worker
from casescope_app.views.case import CaseView
from casescope_app.views.case.wording import report_names
from casescope_app.views.worklist import Worklist
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import column, fill

if TYPE_CHECKING:
    from casescope_app.views.attention import AttentionView
    from casescope_app.views.cohort import CohortView
    from casescope_app.views.summary import SummaryView
    from casescope_app.views.text_metrics import TextMetricsView

CASE, ATTENTION, COHORT, METRICS, SUMMARY = range(5)
TITLES = ("Case", "Attention", "Cohort", "Text metrics", "Summarizer demo")
_FOR_RESEARCH = (ATTENTION, SUMMARY)
_MANUAL_PAGES = ("clinicians.md", "researchers.md", "evaluation.md", "text-metrics.md", "summarizer.md")
_COHORT_REFRESH_MS = 1500
View = TypeVar("View", bound=QWidget)


class Tabs(QTabWidget):
    view_built = Signal(QWidget)
    arrangement_chosen = Signal(bool)
    """With whether it is Research."""

    def __init__(self, session: Session, worklist: Worklist) -> None:
        super().__init__()
        self._session, self._worklist = session, worklist
        self._built: set[int] = set()
        self._cohort_is_stale = {ATTENTION, COHORT}
        self._zoom = 0
        self._worker = Worker(self)
        self.studies = Studies(session, self)
        self._counted: Workspace | None = None
        self.setAccessibleName("Views")
        for title in TITLES:
            self.addTab(QWidget(), title)
        self.arrangement = Choice("Layout: Review for coding cases, Research for inspecting the model")
        self.arrangement.chosen.connect(self._choose_arrangement)
        self.setCornerWidget(self.arrangement)
        self.case = self._place(CASE, CaseView(session.state))
        self._cohort_timer = QTimer(self, singleShot=True, interval=_COHORT_REFRESH_MS)

        self._cohort_timer.timeout.connect(self._show_cohort)
        for changed in (self.currentChanged, session.state.changed):
            changed.connect(self._show_selection)
        for changed in (self.currentChanged, session.run.ended):
            changed.connect(self._show_cohort)
        worklist.query_changed.connect(self.studies.follow)
        self.studies.cases_chosen.connect(self._read_cases)
        session.cases_changed.connect(self._note_changes)
        session.review_closing.connect(self._drop_cohort)

    @cached_property
    def attention(self) -> "AttentionView":
        from casescope_app.views.attention import AttentionView

        view = self._place(ATTENTION, AttentionView(self.studies))
        view.head_chosen.connect(self._session.state.choose_head)
        view.cell_chosen.connect(self._read_cell)
        return view

    @cached_property
    def cohort(self) -> "CohortView":
        from casescope_app.views.cohort import CohortView

        view = self._place(COHORT, CohortView(self.studies))
        view.task_chosen.connect(self._session.state.choose_task)
        view.cases_chosen.connect(self._read_cases)
        return view

    @cached_property
    def metrics(self) -> "TextMetricsView":
        from casescope_app.views.text_metrics import TextMetricsView

        view = self._place(METRICS, TextMetricsView())
        view.set_text_zoom(self._zoom)
        return view

    @cached_property
    def summary(self) -> "SummaryView":
        from casescope_app.views.summary import SummaryView

        view = self._place(SUMMARY, SummaryView(self._session.host.worker))
        view.set_text_zoom(self._zoom)
        view.compare_requested.connect(self._compare)
        return view

    @property
    def manual_page(self) -> str:
        is_research = self.currentIndex() == CASE and self._session.state.presentation.for_research
        return _MANUAL_PAGES[ATTENTION if is_research else self.currentIndex()]

    def arrange(self, for_research: bool) -> None:
        self.arrangement.offer([("Review", False), ("Research", True)], for_research)
        if not for_research and self.currentIndex() in _FOR_RESEARCH:
            self.setCurrentIndex(CASE)
        for index in _FOR_RESEARCH:
            self.setTabVisible(index, for_research)

    def go_to(self, index: int) -> None:
        if not self.isTabVisible(index):
            self.arrangement_chosen.emit(True)
        self.setCurrentIndex(index)

    def set_text_zoom(self, points: int) -> None:
        self._zoom = points
        self.case.report_pane.text.set_text_zoom(points)
        if METRICS in self._built:
            self.metrics.set_text_zoom(points)
        if SUMMARY in self._built:
            self.summary.set_text_zoom(points)

    def send_report_to_metrics(self, as_reference: bool) -> None:
        state = self._session.state
        if state.case:
            send = self.metrics.add_reference if as_reference else self.metrics.set_candidate
            send(state.case.reports[state.selection.source].text)
            self.setCurrentIndex(METRICS)

    def _choose_arrangement(self, for_research: object) -> None:
        self.arrangement_chosen.emit(bool(for_research))

    def _place(self, index: int, view: View) -> View:
        if page := self.widget(index):
            fill(page, column(view), 0)
        self._built.add(index)
        self.view_built.emit(view)
        return view

    def _show_selection(self) -> None:
        state, tab = self._session.state, self.currentIndex()
        chosen, case = state.selection, state.case
        if tab == ATTENTION:
            self.attention.set_prediction(state.prediction, report_names(case) if case else [])
            self.attention.set_subject(state.subject)
            if state.prediction:
                self.attention.set_report(chosen.report)
                self.attention.set_head(chosen.head)
        elif tab == COHORT:
            self.cohort.set_task(state.chosen_task)
        elif tab == METRICS:
            self.metrics.show()
        elif tab == SUMMARY:
            self.summary.set_device(self._session.host.device_request)
            self.summary.set_report(
                state.shown_id, chosen.source, case.reports[chosen.source] if case else None
            )
        self.setTabText(ATTENTION, TITLES[ATTENTION] + " (what if)" * bool(state.what_if))

    def _note_changes(self, indices: list[int] | None) -> None:
        self._cohort_is_stale = {ATTENTION, COHORT}
        if indices is None:
            self._show_cohort()
        elif not self._cohort_timer.isActive():
            self._cohort_timer.start()

    def _drop_cohort(self) -> None:
        self._cohort_is_stale, self._counted = {ATTENTION, COHORT}, None
        self._worker.cancel("heads")
        if COHORT in self._built:
            self.cohort.set_workspace(None)

    def _show_cohort(self) -> None:
        review, tab = self._session.review, self.currentIndex()
        if review is None or tab not in self._cohort_is_stale:
            return
        if tab == ATTENTION and self._worker.is_busy() and review is self._counted:
            self._cohort_timer.start()
            return
        self._cohort_is_stale.remove(tab)
        if tab == ATTENTION:
            from casescope.evaluation.of_workspace import head_statistics

            self._counted = review
            show = self.attention.statistics.show_statistics
            self._worker.submit(
                "heads", partial(head_statistics, review), show, self._session.messages.show_error
            )
        else:
            self.cohort.set_workspace(review)
            self.cohort.set_task(self._session.state.chosen_task)

    def _read_cell(self, query: int, key: int) -> None:
        self._session.state.choose_cell(query, key)
        self.setCurrentIndex(CASE)

    def _read_cases(self, indices: list[int], caption: str) -> None:
        self._worklist.show_only(indices, caption)
        self.setCurrentIndex(CASE)

    def _compare(self, draft: str, reference: str) -> None:
        self.metrics.set_texts(draft, [reference])
        self.setCurrentIndex(METRICS)
