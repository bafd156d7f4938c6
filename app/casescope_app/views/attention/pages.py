"""The Attention tab's studies: of the heads, of leaving reports out, and of similar cases."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from casescope.cases import Case
from casescope.evaluation.heads import HeadStatistics
from casescope.evaluation.of_workspace import Subset, head_statistics
from casescope.explain.figures import report_names
from casescope.studies.leave_out import case_leave_out, cohort_leave_out
from casescope.studies.similar import SimilarCases, similar_cases
from casescope.workspace.query import Query
from casescope_app.control.studies import Studies, Work
from casescope_app.views.study_page import StoredPage, StudyPage


class HeadsPage(StoredPage):
    def __init__(self, studies: Studies) -> None:
        purpose = (
            "Each head's habits, beside those of uniform attention. It needs coded cases of several reports."
        )
        super().__init__(studies, "Where each head attends", purpose)

    def reading(self) -> Callable[..., Any]:
        return head_statistics

    def show_read(self, found: HeadStatistics | None) -> None:
        if found:
            self.show_parts(found.caption, None, found.figure(), [])
        else:
            self.show_message("")


class CohortLeaveOutPage(StudyPage):
    def __init__(self, studies: Studies) -> None:
        purpose = "Leaves each report of each case out, and tests whether attention predicts the effect."
        super().__init__(studies, "Is attention an explanation?", purpose)

    def work(self) -> Work[Any]:
        return cohort_leave_out


class _CasePage(StudyPage):
    """It runs by itself, for the open case and task."""

    def __init__(self, studies: Studies, title: str, purpose: str) -> None:
        super().__init__(studies, title, purpose)
        self._asked: object = None
        self.button.hide()

    def clear(self) -> None:
        super().clear()
        self._asked = None

    def refresh(self) -> None:
        state = self.studies.state
        if (
            asked := (state.stored_case, self.studies.task, state.presentation, state.is_live)
        ) != self._asked:
            self.clear()
            if state.stored_case and state.is_live:
                self.run_for(state.stored_case)
            self._asked = asked

    def run_for(self, case: Case) -> None:
        raise NotImplementedError


class CaseLeaveOutPage(_CasePage):
    def __init__(self, studies: Studies) -> None:
        super().__init__(
            studies, "What each report does", "Runs the open case without each of its reports in turn."
        )

    def run_for(self, case: Case) -> None:
        self._case = replace(case, id=self.studies.state.shown_id)
        self.run(Subset(Query(only=np.array([self.studies.case_index]))))

    def work(self) -> Work[Any]:
        case, task = self._case, self.studies.task
        return lambda study: case_leave_out(study.of_cases(study.engine, [case]), task)

    def show_result(self) -> None:
        figure = self.result.figure(report_names(self._case))
        self.show_parts(self.result.caption, None, figure, self.result.remarks())


class SimilarPage(_CasePage):
    def __init__(self, studies: Studies) -> None:
        super().__init__(studies, "Similar cases", "The cases that look most like the open one to the model.")

    def run_for(self, case: Case) -> None:
        self._case = case
        self.run(Subset())

    def work(self) -> Work[Any]:
        return partial(similar_cases, case=self._case, task_name=self.studies.task)

    def show_result(self) -> None:
        result: SimilarCases = self.result
        workspace = self.studies.workspace
        rows = workspace.case_rows([each.case for each in result.neighbours]) if workspace else []
        decided = {
            each.info.index: (each.status.state.value, each.status.decision.values.get(result.task.name, ""))
            for each in rows
        }
        table = replace(result, decisions=decided).table(
            hiding_ids=self.studies.state.presentation.hides_identifiers
        )
        self.show_parts(f"{self.studies.state.shown_id}, by {result.caption}", table, None, [])
