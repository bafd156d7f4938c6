"""Studies of the open cohort. They run on the model's worker, in short steps, so the open case goes first."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from casescope.errors import InputError
from casescope.evaluation.of_workspace import Subset, filter_of
from casescope.model_info import ModelInfo
from casescope.progress import Done, Progress, Resumable, Step, with_result
from casescope.workspace.query import Query
from casescope.workspace.store import Workspace
from casescope_app.control.session import Session
from casescope_app.jobs import OnError, Worker, ignore

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine
    from casescope.studies.study import Study

T = TypeVar("T")
_REFRESH_MS = 1500
Work = Callable[["Study"], Resumable[T]]


class Studies(QObject):
    outdated = Signal()
    """The workspace, its reports or its model changed, and no earlier result holds."""
    subset_changed = Signal()
    answers_changed = Signal()
    """Or the decisions. While a cohort is being coded, it comes now and then."""
    cases_chosen = Signal(object, str)
    """Indices into the cohort, and a caption that says what those cases share."""

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session, self.state, self.open_case = session, session.state, session.choose_case
        self.ask = session.host.submit
        """A short job about the open case."""
        self.cancel = session.host.worker.cancel
        self.open_second = session.host.load_second
        self.subset = Subset(Query())
        self._ground: object = None
        self.reader = Worker(self)
        """For what needs only the stored answers."""
        self._soon = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._soon.timeout.connect(self.answers_changed)
        session.cases_changed.connect(self._note_changes)
        for changed in (session.run.ended, session.review_opened):
            changed.connect(self.answers_changed)
        session.review_closing.connect(self._outdate)
        for changed in (session.cases_changed, session.review_opened, session.host.changed):
            changed.connect(self._check_ground)
        self._check_ground()

    @property
    def info(self) -> ModelInfo | None:
        return self._session.review.model if self._session.review else None

    @property
    def workspace(self) -> Workspace | None:
        return self._session.review

    @property
    def case_index(self) -> int | None:
        return self._session.case_index

    @property
    def task(self) -> str:
        return self._session.state.chosen_task

    def follow(self, query: Query) -> None:
        """Take the worklist's filter."""
        if vars(query := filter_of(query)) != vars(self.subset.query):
            self.subset = replace(self.subset, query=query)
            self.subset_changed.emit()

    def choose(self, **changes: Any) -> None:
        self.subset = replace(self.subset, **changes)
        self.subset_changed.emit()

    def start(
        self,
        channel: str,
        work: Work[T],
        subset: Subset,
        on_done: Callable[[T], None],
        on_error: OnError,
        on_progress: Progress,
    ) -> None:
        """It waits its turn while the cohort is being coded."""
        if self._session.review is None or not self._session.is_live:
            on_error(InputError("This needs the model that coded the cases, which is not loaded."))
            return

        def take(item: Step[T]) -> None:
            if isinstance(item, Done):
                on_done(item.result)
            else:
                on_progress(*item)

        steps = partial(_steps, self._session.review, subset, work)
        self._session.host.stream(channel, steps, take, ignore, on_error)

    def with_second(self, work: Callable[..., T]) -> Callable[..., T] | None:
        """`work`, given the second model as `second`. None if that must be opened first."""
        second = self._session.host.second
        return partial(work, second=second) if second else None

    @property
    def waits_for_coding(self) -> bool:
        return self._session.run.is_running

    def _note_changes(self, indices: list[int] | None) -> None:
        if indices is None:
            self.answers_changed.emit()
        elif not self._soon.isActive():
            self._soon.start()

    def _check_ground(self) -> None:
        review, loaded = self._session.review, self._session.host.info
        ground = review and (id(review), review.revision, loaded and loaded.digest)
        if ground != self._ground:
            self._ground = ground
            self.outdated.emit()

    def _outdate(self) -> None:
        self._ground, self.subset = None, replace(self.subset, split=None)
        self.outdated.emit()


def _steps(workspace: Workspace, subset: Subset, work: Work[Any], engine: "Engine") -> Iterator[Any]:
    """On the worker's thread."""
    from casescope.studies.study import Study

    def whole() -> Resumable[Any]:
        return (yield from work((yield from Study.of_workspace(engine, workspace, subset))))

    revision = workspace.revision
    for step in with_result(whole()):
        yield step
        if workspace.revision != revision and not isinstance(step, Done):
            raise InputError("The reports have changed in the meantime. Run it again.")
