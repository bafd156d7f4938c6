"""The Cohort tab: how well the model codes the open cases."""

from casescope_app.views.cohort.view import CohortView

__all__ = ["CohortView"]
