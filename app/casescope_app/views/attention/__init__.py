"""The Attention tab: what each head attends to, in one case and over the cohort."""

from casescope_app.views.attention.view import AttentionView

__all__ = ["AttentionView"]
