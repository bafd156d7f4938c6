"""What the pair page and the corpus page share."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QStackedWidget, QWidget

from casescope.errors import CaseScopeError
from casescope.metrics.advice import Advice
from casescope.metrics.settings import DEFAULT_SETTINGS, ScoreSettings
from casescope_app.jobs import Worker
from casescope_app.views.text_metrics.score_panel import ScorePanel
from casescope_app.widgets.banner import Banner


class ScoringPage(QWidget):
    """A subclass lays the parts out. `results` holds its empty page, and then its scores."""

    setting_requested = Signal(str, object)

    def __init__(self) -> None:
        super().__init__()
        self._settings, self._worker = DEFAULT_SETTINGS, Worker(self)
        self._worker.failed.connect(self._show_failure)
        self.banner, self.advice = Banner(), Banner(closable=False)
        self.scores, self.results = ScorePanel(), QStackedWidget()
        self.progress = QProgressBar(textVisible=False, maximum=0)
        self.progress.setAccessibleName("Scoring")

    def set_settings(self, settings: ScoreSettings) -> None:
        if settings != self._settings:
            self._settings = settings
            self._start()

    def _start(self) -> None:
        raise NotImplementedError

    def _clear(self) -> None:
        self.results.setCurrentIndex(0)
        self.progress.hide()
        self.advice.clear()

    def _show_advice(self, advice: Sequence[Advice]) -> None:
        """The button follows the first piece of advice, which makes way for the next."""
        remedies = ((a.remedy, partial(self.setting_requested.emit, a.setting, a.value)) for a in advice)
        self.advice.show_message("\n".join(each.message for each in advice), "warning", next(remedies, None))

    def _show_failure(self, error: Exception) -> None:
        self._clear()
        self._show_error(error)

    def _show_error(self, error: Exception) -> None:
        # Only our own messages are sure not to quote the texts.
        unexpected = f"Scoring failed unexpectedly ({type(error).__name__}). The texts are unchanged."
        self.banner.show_message(str(error) if isinstance(error, CaseScopeError) else unexpected, "error")
