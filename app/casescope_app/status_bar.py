"""The model, the device, and the progress of whatever runs."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QPushButton, QSizePolicy, QStatusBar

from casescope.errors import WorkspaceError
from casescope.workspace.listing import Trait
from casescope_app.control.session import Session
from casescope_app.widgets import plain

_STEPS = 1000
_REFRESH_MS = 250


class StatusBar(QStatusBar):
    card_requested = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.model = QPushButton(flat=True)
        self.model.setToolTip("Show the model card: its data, scores and limits")
        self.device = plain.label()
        self.caution = plain.label(muted=True)
        self.caution.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.activity = plain.label()
        self.progress = QProgressBar(textVisible=False, maximum=_STEPS)
        self.progress.setAccessibleName("Progress")
        self.progress.setFixedSize(120, 10)
        self.button = QPushButton()
        for widget in (self.model, self.device, self.caution, self.activity, self.progress, self.button):
            self.addPermanentWidget(widget, int(widget is self.caution))
        self.setSizeGripEnabled(False)

        self._soon = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._soon.timeout.connect(self._show)
        self.model.clicked.connect(self.card_requested)
        self.button.clicked.connect(self._cancel_or_resume)
        session.cases_changed.connect(self._show_soon)
        host = session.host
        for changed in (host.changed, host.loading_changed, session.opener.progressed, session.run.ended):
            changed.connect(self._show)
        self._show()

    def _show_soon(self) -> None:
        if not self._soon.isActive():
            self._soon.start()

    def _show(self) -> None:
        host = self._session.host
        name = "Loading the model…" if host.is_loading else host.info.name if host.info else "No model"
        self.model.setText(plain.caption(name if len(name) < 40 else f"…{name[-38:]}"))
        self.model.setEnabled(host.info is not None)
        self.device.setText(f"{host.device.description}   " if host.device else "")
        caution = "For research and review, not diagnosis."
        if host.info and host.source.is_default:
            caution += " Its benign and biopsy training reports were mostly synthetic."
        self.caution.setText(caution)
        self.caution.setToolTip(caution)
        text, share, verb = self._activity()
        self.activity.setText(text)
        self.progress.setValue(int(share * _STEPS))
        self.progress.setVisible(verb == "Cancel")
        self.button.setText(verb)
        self.button.setVisible(bool(verb))

    def _activity(self) -> tuple[str, float, str]:
        """What is going on, how far it is, and what the button does."""
        session, review = self._session, self._session.review
        if request := session.opener.request:
            return f"Reading {request.path.name[:40]}", session.opener.share_done, "Cancel"
        if review is None:
            return "", 0, ""
        try:
            total = len(review.cases)
            done = total - len(review.indices(Trait.WAITING))
        except WorkspaceError:  # The banner says why.
            return "Not being saved ", 1, ""
        if session.run.is_running:
            rate, done = session.run.cases_per_second, total - session.run.left
            pace = f", {rate:,.0f} a second, {_duration((total - done) / rate)} left" if rate else ""
            return f"Coded {done:,} of {total:,} cases{pace}", done / total, "Cancel"
        if done < total and session.is_live and not review.read_only:
            return f"Coded {done:,} of {total:,} cases", done / total, "Resume"
        return (
            f"{total:,} case{'s' * (total != 1)}"
            + ", saved" * bool(review.path and not review.read_only)
            + " ",
            1,
            "",
        )

    def _cancel_or_resume(self) -> None:
        if self._session.opener.request or self._session.run.is_running:
            self._session.cancel_work()
        else:
            self._session.resume_run()
        self._show()


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
