"""CaseScope's library: load a model, read cases, predict and explain. docs/python.md has examples.

The names in `__all__` are the public API, which later releases keep. The modules below are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from casescope.display import renderer

__version__ = "0.3.0"

# By name and on first use: nothing else in the library needs Qt.
renderer.find = lambda: import_module("casescope_app.desktop")

# Imported on first use, so that the window and `casescope score` start without torch.
_MODULE_OF = {
    "AttentionRules": "model_info",
    "Case": "cases",
    "CaseLevelContext": "nets.case_context",
    "CaseScopeError": "errors",
    "Cohort": "cases",
    "CohortStudy": "api.cohorts",
    "ModelHints": "model_source",
    "Prediction": "results",
    "Predictor": "api.models",
    "ReadOptions": "readers.options",
    "Report": "cases",
    "ScoreSettings": "metrics.settings",
    "compare": "api.cohorts",
    "contributions": "explain.contributions",
    "distribution_perplexity": "metrics.perplexity",
    "evaluate": "api.cohorts",
    "load_model": "api.models",
    "read_cohort": "readers.read",
    "read_segments": "metrics.sources",
    "score_corpus": "metrics.corpus",
    "score_pair": "metrics.pair",
    "show": "api.cohorts",
    "text_perplexity": "metrics.perplexity",
}
__all__ = [*_MODULE_OF]

if TYPE_CHECKING:
    from casescope.api.cohorts import CohortStudy as CohortStudy
    from casescope.api.cohorts import compare as compare
    from casescope.api.cohorts import evaluate as evaluate
    from casescope.api.cohorts import show as show
    from casescope.api.models import Predictor as Predictor
    from casescope.api.models import load_model as load_model
    from casescope.cases import Case as Case
    from casescope.cases import Cohort as Cohort
    from casescope.cases import Report as Report
    from casescope.errors import CaseScopeError as CaseScopeError
    from casescope.explain.contributions import contributions as contributions
    from casescope.metrics.corpus import score_corpus as score_corpus
    from casescope.metrics.pair import score_pair as score_pair
    from casescope.metrics.perplexity import distribution_perplexity as distribution_perplexity
    from casescope.metrics.perplexity import text_perplexity as text_perplexity
    from casescope.metrics.settings import ScoreSettings as ScoreSettings
    from casescope.metrics.sources import read_segments as read_segments
    from casescope.model_info import AttentionRules as AttentionRules
    from casescope.model_source import ModelHints as ModelHints
    from casescope.nets.case_context import CaseLevelContext as CaseLevelContext
    from casescope.readers.options import ReadOptions as ReadOptions
    from casescope.readers.read import read_cohort as read_cohort
    from casescope.results import Prediction as Prediction
else:

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
