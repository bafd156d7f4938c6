"""The one owner of the models, and their worker. torch is imported on its thread, and tensors stay there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal

from casescope.checkpoints.remembered import Remembered
from casescope.model_info import ModelInfo
from casescope.model_source import NO_TOKEN_LIMIT, ModelSource, NeedsHints, lacks_token_limit
from casescope.progress import Progress
from casescope_app.jobs import OnError, Worker

if TYPE_CHECKING:
    from casescope.devices.choosing import Device
    from casescope.model import Model
    from casescope.scoring.engine import Engine

T = TypeVar("T")


@dataclass(frozen=True)
class _Loaded:
    source: ModelSource
    model: "Model"
    engine: "Engine"
    gpus: tuple["Device", ...]


class ModelHost(QObject):
    changed = Signal()
    """A model is ready, on a device."""
    loading_changed = Signal()
    load_failed = Signal(object, Exception)
    """With the `ModelSource`. The earlier model is still in use."""

    def __init__(self, parent: QObject, memory: Remembered) -> None:
        super().__init__(parent)
        self._memory = memory
        self.worker = Worker(self)
        self.device_request = "auto"
        self._second: Engine | None = None
        self._default: Engine | None = None
        """One to compare with, and one that guesses codes by their names. Only the worker runs them."""
        self._loaded: _Loaded | None = None
        self._loading: tuple[ModelSource, str] | None = None

    @property
    def info(self) -> ModelInfo | None:
        return self._loaded.engine.info if self._loaded else None

    @property
    def source(self) -> ModelSource:
        return self._loaded.source if self._loaded else ModelSource()

    @property
    def device(self) -> "Device | None":
        return self._loaded.engine.device if self._loaded else None

    @property
    def gpus(self) -> tuple["Device", ...]:
        return self._loaded.gpus if self._loaded else ()

    @property
    def takes_hints(self) -> bool:
        """It is a checkpoint, or our own file with an encoder from elsewhere."""
        return bool(self.info and self.source.path and (self.info.given or "settings" not in self.info.card))

    @property
    def is_loading(self) -> bool:
        return self._loading is not None

    def load(self, source: ModelSource, device: str | None = None) -> None:
        self._start_loading(
            source, None, device or (self._loading[1] if self._loading else self.device_request)
        )

    def load_from_memory(self, model: "Model", device: str) -> None:
        self._start_loading(ModelSource(is_in_memory=True), model, device)

    @property
    def second(self) -> "Engine | None":
        """For a job to take to the worker. None if it is not on the first model's device."""
        return self._second if self._second and self._second.device == self.device else None

    def load_second(
        self, source: ModelSource, on_done: Callable[[ModelInfo], None], on_error: OnError
    ) -> None:
        device, memory, self._second = self.device_request, self._memory, None

        def adopt(loaded: _Loaded) -> None:
            self._second = loaded.engine
            on_done(loaded.engine.info)

        self.worker.submit("second", lambda _: _load(source, None, device, memory), adopt, on_error)

    def submit_to_default(
        self, channel: str, work: Callable[["Engine"], T], on_done: Callable[[T], None]
    ) -> None:
        """Whichever model codes the cohort."""
        is_default = self.source.is_default

        def run(engine: "Engine", _: Progress) -> T:
            if not is_default:
                engine = self._default = self._default or _load(ModelSource(), None, "cpu", None).engine
            return work(engine)

        self.submit(channel, run, on_done)

    def move_to(self, device: str) -> None:
        if self._loading or self._loaded is None:
            self.load(self._loading[0] if self._loading else self.source, device)
        else:
            self._start_loading(self._loaded.source, self._loaded.model, device)

    def cancel_loading(self) -> None:
        self.worker.cancel("load")
        self._loading = None
        self.loading_changed.emit()

    def submit(
        self,
        channel: str,
        work: Callable[["Engine", Progress], T],
        on_done: Callable[[T], None],
        on_error: OnError | None = None,
    ) -> None:
        if self._loaded:
            self.worker.submit(channel, partial(_run, work, self._loaded.engine), on_done, on_error)

    def stream(
        self,
        channel: str,
        work: Callable[["Engine"], Iterator[T]],
        on_item: Callable[[T], None],
        on_done: Callable[[], None],
        on_error: OnError,
    ) -> None:
        if self._loaded:
            self.worker.stream(channel, _steps(work(self._loaded.engine)), on_item, on_done, on_error)

    def _start_loading(self, source: ModelSource, model: "Model | None", device: str) -> None:
        self._loading = source, device
        memory = self._memory
        adopt, fail = partial(self._adopt, device), partial(self._fail, source)
        self.worker.submit("load", lambda _: _load(source, model, device, memory), adopt, fail)
        self.loading_changed.emit()

    def _adopt(self, device: str, loaded: _Loaded) -> None:
        self._loaded, self.device_request = loaded, device
        self.cancel_loading()
        self.changed.emit()

    def _fail(self, source: ModelSource, error: Exception) -> None:
        self.cancel_loading()
        self.load_failed.emit(source, error)


def _load(source: ModelSource, model: "Model | None", device: str, memory: Remembered | None) -> _Loaded:
    """On the worker's thread."""
    from casescope.checkpoints.load import open_model
    from casescope.devices.choosing import choose_device, find_gpus
    from casescope.scoring.engine import Engine

    chosen = choose_device(device)
    model = model or open_model(source.file, source.hints, memory and replace(memory, recalls=source.recalls))
    if source.asks and lacks_token_limit(model.encoder.kind, model.given):
        raise NeedsHints(NO_TOKEN_LIMIT, ["max_words"], optional=("pooling", "normalize"))
    engine = Engine(model, chosen)
    engine.keep_projections()
    return _Loaded(source, model, engine, find_gpus())


def _run(work: Callable[["Engine", Progress], T], engine: "Engine", progress: Progress) -> T:
    from casescope.devices.choosing import leaving_cores_free

    with leaving_cores_free():
        return work(engine, progress)


def _steps(items: Iterator[T]) -> Iterator[T]:
    """Other jobs run between the steps, so torch's setting must not outlast one."""
    from casescope.devices.choosing import leaving_cores_free

    while True:
        with leaving_cores_free():
            if not (step := list(islice(items, 1))):
                return
        yield step[0]
