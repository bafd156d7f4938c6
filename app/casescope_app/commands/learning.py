"""Learning from the sign-offs, adopting the result, and going back."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from casescope.model_source import ModelHints, ModelSource, hints_as_json
from casescope.progress import Step, with_result
from casescope.workspace.review import Review
from casescope_app.control.messages import describe
from casescope_app.control.session import Session
from casescope_app.dialogs.learning import LearningDialog
from casescope_app.jobs import ignore

if TYPE_CHECKING:
    from casescope.learning.learn import Learned
    from casescope.model import Model
    from casescope.scoring.engine import Engine

_CHANNEL = "learning"


class LearningCommands(QObject):
    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._window = session, window
        self._dialog: LearningDialog | None = None
        self._model: Model | None = None
        session.review_closing.connect(self._close)
        session.host.changed.connect(self._close)

    @property
    def earlier(self) -> ModelSource | None:
        """What the model in use was taught from."""
        info = self._session.host.info
        if not (
            kept := info and self._session.preferences.text(f"taught_from/{info.card.get('started_from')}")
        ):
            return None
        path, hints = json.loads(kept)
        return ModelSource(Path(path) if path else None, ModelHints(**hints))

    def learn(self) -> None:
        """A taught model has seen the cases and cannot be measured on them, so it starts over."""
        self._close()
        if review := self._session.review:
            self._dialog, self._model = LearningDialog(self._window), None
            self._dialog.finished.connect(self._finish)
            self._dialog.show()
            steps = partial(_steps, review, self.earlier)
            self._session.host.stream(_CHANNEL, steps, self._take, ignore, self._fail)

    def go_back(self) -> None:
        if earlier := self.earlier:
            self._session.open_model(earlier)

    def _take(self, step: "Step[Learned]") -> None:
        if self._dialog and isinstance(step, tuple):
            self._dialog.advance(*step)
        elif self._dialog and not isinstance(step, tuple):
            self._model = step.result.model
            self._dialog.conclude(step.result.sentences, has_model=self._model is not None)

    def _fail(self, error: Exception) -> None:
        if self._dialog:
            self._dialog.conclude([describe(error)])

    def _close(self) -> None:
        if self._dialog:
            self._dialog.reject()

    def _finish(self, is_accepted: int) -> None:
        session, model = self._session, self._model
        self._dialog = self._model = None
        session.host.worker.cancel(_CHANNEL)
        beside = session.review.path if session.review else None
        if not (is_accepted and model and session.host.info and beside):
            return
        start = self.earlier or session.host.source.settled(session.host.info)
        if not start.is_in_memory:
            kept = json.dumps([str(start.path.resolve()) if start.path else "", hints_as_json(start.hints)])
            session.preferences.set(f"taught_from/{model.card['started_from']}", kept)
        session.files.submit("write the model", lambda _: _write(model, beside), session.open_model)


def _steps(review: Review, start: ModelSource | None, engine: "Engine") -> Iterator["Step[Learned]"]:
    """On the worker's thread."""
    from casescope.checkpoints.load import open_model
    from casescope.learning.learn import learn
    from casescope.learning.lessons import Lessons
    from casescope.scoring.engine import Engine

    first = Engine(open_model(start.file, start.hints), engine.device) if start else engine
    lessons = yield from Lessons.of_sign_offs(review)
    yield from with_result(learn(first, lessons))


def _write(model: "Model", workspace: Path) -> ModelSource:
    from casescope.checkpoints.model_file import write_model

    write_model(model, path := workspace.with_name(f"taught-{model.info.digest[:12]}.safetensors"))
    return ModelSource(path)
