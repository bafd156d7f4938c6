"""The Case tab: what the model says of one case, and why."""

from casescope_app.views.case.view import CaseView

__all__ = ["CaseView"]
