"""chrF (Popović 2015), with sacrebleu's defaults."""

from collections.abc import Sequence
from functools import partial

from casescope.metrics.counts import Counts, FScore, count_matches, f_score
from casescope.metrics.settings import ScoreSettings
from casescope.metrics.tokens import Tokens, prepared
from casescope.progress import Progress

CHRF = "chrf"
_ORDERS = (1, 2, 3, 4, 5, 6)

chrf_from_counts = partial(f_score, beta=2, scale=100)


def chrf_tokens(text: str, settings: ScoreSettings) -> Tokens:
    """Every character but white space."""
    source = prepared(text, settings)
    characters = list("".join(source.text.split()))
    return Tokens(characters, source, characters)


def score_chrf(texts: Sequence[str], settings: ScoreSettings, progress: Progress) -> FScore:
    """The first text against whichever other gives the best score; the earliest on a tie."""
    own, *references = (chrf_tokens(text, settings).words for text in texts)
    signature = settings.signature(len(references), "case:mixed|eff:yes|nc:6|nw:0|space:no")
    scores = []
    for index, other in enumerate(references):
        matched, totals, theirs, _ = count_matches(own, [other], _ORDERS, progress)
        if 0 in theirs:  # An order that the reference is too short for costs the candidate nothing.
            totals = tuple(total if other else 0 for total, other in zip(totals, theirs, strict=True))
        scores.append(chrf_from_counts(Counts(matched, totals, theirs), signature, index))
    return max(scores, key=lambda chrf: chrf.score)
