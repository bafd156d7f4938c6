"""The Summary tab."""

from casescope_app.views.summary.view import SummaryView

__all__ = ["SummaryView"]
