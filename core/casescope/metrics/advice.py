"""Why a score is 0, and when the settings do not suit the texts. Nothing here quotes a text."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import regex

from casescope.metrics.bleu import BLEU, BLEU_ORDERS, bleu_tokens
from casescope.metrics.chrf import CHRF
from casescope.metrics.counts import count_matches
from casescope.metrics.pair import Scores
from casescope.metrics.rouge import has_several_sentences_in_a_line, rouge_order, rouge_tokens
from casescope.metrics.settings import BleuTokenizer, ScoreSettings
from casescope.metrics.tokens import Span, find_quirks
from casescope.progress import Progress, no_progress

_HAN = regex.compile(r"\p{Han}")
_OTHER_UNSPACED = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_LOST_IN_ASCII = regex.compile(r"[^\P{L}a-zA-Z]|\d[.,]\d|[<>≤≥±+]|[A-Z\d]-(?!\w)|(?<!\w)[-−]\d")
# A name in Chinese does not make a Chinese text.
_TELLING_SHARE = 0.1
_SAMPLED_CHARACTERS = 20_000


@dataclass(frozen=True, slots=True)
class Advice:
    message: str
    remedy: str
    """The change that would help, as a caption."""
    setting: str
    """The field of `ScoreSettings` to change."""
    value: str | bool
    places: tuple[Sequence[Span], ...] = field(default=(), repr=False, compare=False)
    """For each text, the characters that the message is about."""


def why_zero(scores: Scores, name: str) -> str:
    """Empty unless that metric's score is 0."""
    if scores.metrics[name].score:
        return ""
    matched, totals, reference_totals, _ = scores.metrics[name].counts
    unit = {BLEU: "token", CHRF: "character"}.get(name) or f"{rouge_order(name)}-gram"
    unit = "word" if unit == "1-gram" else unit
    lack = f"has no {unit}" if name in scores.rouge else "is empty"
    # chrF counts nothing in the candidate when the reference is empty.
    if not totals[0] and (name != CHRF or reference_totals[0]):
        return f"The candidate {lack}"
    if not matched[0]:
        return f"No {unit} matched" if reference_totals[0] else f"The reference {lack}"
    for order, precision, total in zip(BLEU_ORDERS, scores.bleu.precisions, totals, strict=False):
        if not precision:
            return f"No {order}-gram matched" if total else f"The candidate has no {order}-gram"
    return "The candidate is far too short"


def advise(scores: Scores, progress: Progress = no_progress) -> list[Advice]:
    """Most important first. A corpus is judged on about a hundred segments, spread evenly through it."""
    sample = scores.segments[:: len(scores.segments) // 100 + 1]
    texts = scores.texts or [
        " ".join(each.texts[side] for each in sample)[:_SAMPLED_CHARACTERS] for side in (0, 1)
    ]
    return _on_tokenizers(texts, scores.settings) + _on_typography(texts, scores.settings, progress)


def advise_on_sentences(scores: Scores) -> list[Advice]:
    """For those who look at ROUGE-Lsum."""
    if scores.settings.split_sentences or not any(map(has_several_sentences_in_a_line, scores.texts)):
        return []
    message = "ROUGE-Lsum takes each line as one sentence, and a line here holds several."
    return [Advice(message, "Split sentences", "split_sentences", True)]


def _on_tokenizers(texts: Sequence[str], settings: ScoreSettings) -> list[Advice]:
    sample = " ".join(text[:_SAMPLED_CHARACTERS] for text in texts)
    advice = []
    suited = _bleu_tokenizer_for(sample)
    if suited and settings.bleu_tokenize not in (suited, "char"):
        message = (
            f"BLEU's {settings.bleu_tokenize} tokenizer cannot find the words of this script, so it takes "
            f"whole phrases as one token. The {suited} tokenizer suits it."
        )
        advice.append(Advice(message, f"Use {suited}", "bleu_tokenize", suited))
    if settings.rouge_tokenize == "ascii" and _LOST_IN_ASCII.search(sample):
        message = (
            "ROUGE's ascii tokenizer keeps only a-z and 0-9. These texts have decimals, signs or other "
            "letters, which it drops: it cannot tell 0.5 from 5.0."
        )
        advice.append(Advice(message, "Use unicode", "rouge_tokenize", "unicode"))
    return advice


def _bleu_tokenizer_for(text: str) -> BleuTokenizer | None:
    han, other = len(_HAN.findall(text)), len(_OTHER_UNSPACED.findall(text))
    if han + other <= _TELLING_SHARE * len(text):
        return None
    return "char" if other > _TELLING_SHARE * han else "zh"


def _on_typography(texts: Sequence[str], settings: ScoreSettings, progress: Progress) -> list[Advice]:
    """Only where it costs matches: the same curly quote in both texts does no harm."""
    quirks = [] if settings.plain_typography else [find_quirks(text) for text in texts]
    if not any(quirks):
        return []
    harmed = []
    for metric, tokenize in (("BLEU", bleu_tokens), ("ROUGE", rouge_tokens)):
        hits, misses = [], []
        for chosen in (settings, replace(settings, plain_typography=True)):
            own, *references = (tokenize(text, chosen).words for text in texts)
            hits.append(count_matches(own, references, [1], progress).matched[0])
            misses.append(len(own) - hits[-1])
        # More matches alone prove nothing: an ellipsis that matched becomes three full stops that match.
        if hits[1] > hits[0] and misses[1] < misses[0]:
            harmed.append(metric)
    if not harmed:
        return []
    *kinds, last = dict.fromkeys(kind for found in quirks for kind, _ in found)
    listed = f"{', '.join(kinds)} and {last}" if kinds else last
    message = f"{listed.capitalize()}, as pasted from Word or a PDF, cost {' and '.join(harmed)} matches."
    places = tuple(sorted(span for _, span in found) for found in quirks)
    return [Advice(message, "Read them as plain", "plain_typography", True, places)]
