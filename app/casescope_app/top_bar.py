"""The tabs, the progress of whatever runs, the model, the device and the layout."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QTabBar, QWidget

from casescope.errors import WorkspaceError
from casescope.workspace.listing import Trait
from casescope_app.control.session import Session
from casescope_app.widgets import plain
from casescope_app.widgets.choice import Choice
from casescope_app.widgets.layouts import MARGIN, row

SIDE_WIDTH = 246
_STEPS = 1000
_REFRESH_MS = 250
_LONGEST_NAME = 26


class TopBar(QWidget):
    card_requested = Signal()

    def __init__(self, session: Session, tabs: QTabBar) -> None:
        super().__init__()
        self._session, name = session, plain.heading("CaseScope", "name")
        name.setFixedWidth(SIDE_WIDTH - MARGIN)
        self.model = plain.tool(
            "", self.card_requested.emit, purpose="Show the model card: its data, scores and limits"
        )
        self.device, self.activity = plain.label(muted=True), plain.label(muted=True)
        self.progress = QProgressBar(textVisible=False, maximum=_STEPS)
        self.progress.setAccessibleName("Progress")
        self.progress.setFixedWidth(70)
        self.button = plain.tool("", self._cancel_or_resume, role="link")
        self.arrangement = Choice("Layout: Review for coding cases, Research for inspecting the model")
        status = self.model, self.device, self.activity, self.progress, self.button
        layout = row(name, tabs, None, *status, self.arrangement)
        layout.setContentsMargins(MARGIN + 6, 0, MARGIN, 1)
        plain.styled(self, "bar").setLayout(layout)

        self._soon = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._soon.timeout.connect(self._show)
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
        name = "Default model" if host.info and host.source.is_default and not host.is_loading else name
        self.model.setText(
            plain.caption(name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}")
        )
        self.model.setEnabled(host.info is not None)
        self.device.setText(f"·  {'CPU' if host.device.name == 'cpu' else 'GPU'}" if host.device else "")
        self.device.setToolTip(
            plain.tooltip(f"{host.device.description}\n{host.device.notice}".strip() if host.device else "")
        )
        text, share, verb = self._activity()
        self.activity.setText(f"·  {text}" * bool(text))
        self.progress.setValue(int(share * _STEPS))
        self.progress.setVisible(verb == "Cancel")
        self.button.setText(verb)
        self.button.setVisible(bool(verb))

    def _activity(self) -> tuple[str, float, str]:
        """What is going on, how far it is, and what the button does."""
        session, review = self._session, self._session.review
        if session.opener.request:
            return "reading", session.opener.share_done, "Cancel"
        if review is None:
            return "", 0, ""
        try:
            total = len(review.cases)
            done = total - len(review.indices(Trait.WAITING))
        except WorkspaceError:  # The banner says why.
            return "not being saved", 1, ""
        if session.run.is_running:
            rate, done = session.run.cases_per_second, total - session.run.left
            pace = f", {_duration((total - done) / rate)} left" if rate else ""
            return f"coded {done:,} of {total:,}{pace}", done / total, "Cancel"
        if done < total and session.is_live and not review.read_only:
            return f"coded {done:,} of {total:,}", done / total, "Resume"
        return "read-only" if review.read_only else "saved" * bool(review.path), 1, ""

    def _cancel_or_resume(self) -> None:
        if self._session.opener.request or self._session.run.is_running:
            self._session.cancel_work()
        else:
            self._session.resume_run()
        self._show()


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
