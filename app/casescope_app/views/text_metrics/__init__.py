"""The Text metrics tab: BLEU and ROUGE of a pair of texts or of a corpus, with their working."""

from casescope_app.views.text_metrics.view import TextMetricsView

__all__ = ["TextMetricsView"]
