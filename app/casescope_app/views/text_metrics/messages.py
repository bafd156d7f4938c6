"""The strip of errors and advice that both pages have."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from casescope.errors import CaseScopeError
from casescope.metrics.advice import Advice
from casescope_app.widgets.banner import Banner
from casescope_app.widgets.layouts import column, fill

_MOST_ADVICE = 3


class _AdviceBanner(Banner):
    accepted = Signal(str, object)

    def __init__(self) -> None:
        super().__init__(closable=False)
        self._advice: Advice | None = None

    def show_advice(self, advice: Advice | None) -> None:
        self._advice = advice
        if advice is None:
            self.clear()
        else:
            where = " They have a dotted outline." if advice.places else ""
            self.show_message(advice.message + where, "warning", (advice.remedy, self._accept))

    def _accept(self) -> None:
        if self._advice:
            self.accepted.emit(self._advice.setting, self._advice.value)


class Notices(QWidget):
    setting_requested = Signal(str, object)
    """The user took a piece of advice: a field of `ScoreSettings`, and its new value."""

    def __init__(self) -> None:
        super().__init__()
        self.banner = Banner()
        self.advice = [_AdviceBanner() for _ in range(_MOST_ADVICE)]
        for banner in self.advice:
            banner.accepted.connect(self.setting_requested)
        fill(self, column(self.banner, *self.advice), 0)

    def show_advice(self, advice: Sequence[Advice]) -> None:
        for index, banner in enumerate(self.advice):
            banner.show_advice(advice[index] if index < len(advice) else None)

    def show_error(self, error: Exception) -> None:
        # Only our own messages are sure not to quote the texts.
        unexpected = f"Scoring failed unexpectedly ({type(error).__name__}). The texts are unchanged."
        self.banner.show_message(str(error) if isinstance(error, CaseScopeError) else unexpected, "error")

    def clear_error(self) -> None:
        if self.banner.level == "error":
            self.banner.clear()
