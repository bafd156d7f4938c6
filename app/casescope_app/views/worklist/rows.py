"""The worklist's rows, of two lines each. They are read from the workspace as they are painted."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from casescope.arrays import Ints
from casescope.errors import WorkspaceError
from casescope.model_info import REPORTABLE_TASK, task_title
from casescope.oncology.diagnosis import in_brief, in_words
from casescope.wording import counted, percent
from casescope.workspace.decisions import State
from casescope.workspace.listing import CaseRow
from casescope.workspace.store import Workspace
from casescope_app.control.selection import Presentation
from casescope_app.views.values import CONFIDENT
from casescope_app.widgets import theme
from casescope_app.widgets.painting import LEFT, RIGHT, draw_text

_ROWS_AROUND = 32
DOUBT, DONE = "▲", "✓"


@dataclass(frozen=True)
class Entry:
    diagnosis: str = ""
    name: str = ""
    note: str = ""
    mark: str = ""
    more: str = ""

    def describe(self) -> str:
        return "\n".join(filter(None, [f"{self.name}: {self.note}", self.more]))

    def paint(self, painter: QPainter, box: QRectF, scheme: theme.Colors) -> None:
        ink = {DOUBT: scheme.doubt, DONE: scheme.entered}.get(self.mark, scheme.muted)
        draw_text(painter, box, self.mark, ink, RIGHT)
        line = QRectF(box.left(), box.top() + 4, box.width() - 14 * bool(self.mark), box.height() / 2 - 4)
        draw_text(painter, line, self.diagnosis, scheme.muted if self.mark == DONE else scheme.text, LEFT)
        painter.setFont(theme.font("small"))
        room = line.width() - painter.fontMetrics().horizontalAdvance(f" · {self.note}")
        # Ids often differ only at the end.
        name = painter.fontMetrics().elidedText(
            self.name, Qt.TextElideMode.ElideMiddle, int(max(room, line.width() / 2))
        )
        ink = ink if self.mark == DOUBT else scheme.muted
        draw_text(painter, line.translated(0, line.height()), f"{name} · {self.note}", ink, LEFT)


class CaseRows(Sequence[Entry]):
    def __init__(
        self, review: Workspace | None, indices: Ints, task: str, presentation: Presentation
    ) -> None:
        self.review, self.indices, self._task, self._presentation = review, indices, task, presentation
        self._page: dict[int, Entry | CaseRow] = {}

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, position: Any) -> Any:
        """Memory holds the rows around those on screen, until anything changes."""
        if (index := int(self.indices[position])) not in self._page:
            nearby = self.indices[max(0, position - _ROWS_AROUND) : position + _ROWS_AROUND].tolist()
            self._page = dict.fromkeys(nearby, Entry())
            with suppress(WorkspaceError):  # The list's own query reports it.
                self._page |= {
                    row.info.index: row for row in (self.review.case_rows(nearby) if self.review else ())
                }
        if isinstance(row := self._page[index], CaseRow) and self.review:
            self._page[index] = self._entry(self.review, row)
        return self._page[index]

    def forget(self, indices: Collection[int] | None) -> None:
        if indices is None or not self._page.keys().isdisjoint(indices):
            self._page = {}

    def position_of(self, index: int | None) -> int | None:
        return None if index is None else next(iter(np.flatnonzero(self.indices == index)[:1].tolist()), None)

    def _entry(self, review: Workspace, row: CaseRow) -> Entry:
        status, summary = row.status, row.summary
        name = f"Case {row.info.index + 1}" if self._presentation.hides_identifiers else row.info.id
        diagnosis = in_brief(status.values, review.label_name) or (
            "No answer" if summary or status.refusal else "…"
        )
        more = [in_words(status.values, review.label_name), status.refusal]
        more += [summary.warning] if summary else []
        note, mark = counted(row.info.report_count, "report"), ""
        if self._presentation.for_research:
            if answer := summary and summary.answers.get(self._task):
                note = answer.flag or f"{answer.label} {percent(answer.probability)}"
                mark = (
                    "✗"
                    if self._task in row.differing_from_label(review.model)
                    else "◆" * bool(summary and summary.differs_in_isolation(self._task))
                )
                more.append({"✗": "It differs from its label.", "◆": "Context changed it."}.get(mark, ""))
        elif status.state.is_signed_off:
            note, mark = status.state.value, DONE
        else:
            note, mark = _to_do(row) or (note, "")
            more += [*status.doubts, *status.failed_checks]
        more += [status.decision.comment] * (not self._presentation.hides_identifiers)
        return Entry(diagnosis, name, note, mark, "\n".join(filter(None, more)))


def _to_do(row: CaseRow) -> tuple[str, str] | None:
    status, summary, weakest = row.status, row.summary, row.weakest()
    reasons = {
        "whose report?": status.questions,
        "reports changed": status.state == State.IN_DOUBT,
        "flagged": status.state == State.FLAGGED,
        "not coded": status.refusal,
        "is it reportable?": summary
        and REPORTABLE_TASK in summary.answers
        and not status.values.get(REPORTABLE_TASK),
        "another tumour": summary and summary.other_tumours,
        "fails a check": status.failed_checks,
        "second opinion": summary and summary.second_opinions,
    }
    if reason := next((text for text, applies in reasons.items() if applies), ""):
        return reason, DOUBT
    if status.state == State.EDITED:
        return "edited", "✎"
    return (
        (f"{task_title(weakest[0]).lower()} {percent(weakest[1])}", "")
        if weakest and 0 < weakest[1] < CONFIDENT
        else None
    )
