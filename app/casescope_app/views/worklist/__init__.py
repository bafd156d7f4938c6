"""The list of cases at the left of the window."""

from casescope_app.views.worklist.worklist import Worklist

__all__ = ["Worklist"]
