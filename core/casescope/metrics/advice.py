"""Why a score is 0, and when the settings do not suit the texts. Nothing here quotes a text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import regex

from casescope.metrics.bleu import BLEU_ORDERS, BleuScore, bleu_tokens, most_in_one
from casescope.metrics.chrf import ChrfScore
from casescope.metrics.pair import TextComparison
from casescope.metrics.rouge import RougeScore, has_several_sentences_in_a_line, rouge_order, rouge_tokens
from casescope.metrics.settings import BleuTokenizer, ScoreSettings
from casescope.metrics.tokens import Span, count_ngrams, find_quirks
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
    places: tuple[Sequence[Span], ...] = field(default=(), repr=False, hash=False)
    """For each text, the characters that the message is about."""


def why_bleu_is_zero(bleu: BleuScore) -> str:
    """Empty unless the score is 0."""
    counts = bleu.counts
    if bleu.score:
        return ""
    if not counts.candidate_length:
        return "The candidate is empty"
    if not counts.clipped[0]:
        return "No token matched" if counts.reference_length else "The reference is empty"
    for order, precision, total in zip(BLEU_ORDERS, bleu.precisions, counts.totals, strict=False):
        if not precision:
            return f"No {order}-gram matched" if total else f"The candidate has no {order}-gram"
    return "The candidate is far too short"


def why_rouge_is_zero(name: str, score: RougeScore) -> str:
    """Empty unless the score is 0."""
    order = rouge_order(name)
    unit = "word" if order == 1 else f"{order}-gram"
    if not score.candidate_total:
        return f"The candidate has no {unit}"
    if not score.reference_total:
        return f"The reference has no {unit}"
    return "" if score.matched else f"No {unit} matched"


def why_chrf_is_zero(chrf: ChrfScore) -> str:
    """Empty unless the score is 0."""
    if not chrf.counts.reference_totals[0]:
        return "The reference is empty"
    if not chrf.counts.candidate_totals[0]:
        return "The candidate is empty"
    return "" if chrf.score else "No character matched"


def advise_on_pair(comparison: TextComparison, progress: Progress = no_progress) -> list[Advice]:
    """Most important first."""
    advice = _on_tokenizers(comparison.texts, comparison.settings)
    return advice + _on_typography(comparison.texts, comparison.settings, progress)


def advise_on_corpus(
    candidates: Sequence[str], references: Sequence[Sequence[str]], settings: ScoreSettings
) -> list[Advice]:
    """Judged on about a hundred segments, spread evenly through the corpus."""
    step = len(candidates) // 100 + 1
    texts = [" ".join(candidates[::step]), " ".join(group[0] for group in references[::step])]
    texts = [text[:_SAMPLED_CHARACTERS] for text in texts]
    advice = _on_tokenizers(texts, settings) + _on_typography(texts, settings, no_progress)
    return [replace(each, places=()) for each in advice]


def advise_on_sentences(comparison: TextComparison) -> list[Advice]:
    """For those who look at ROUGE-Lsum."""
    if comparison.settings.split_sentences or not any(map(has_several_sentences_in_a_line, comparison.texts)):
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
    if text.isascii():
        return None
    han, other = len(_HAN.findall(text)), len(_OTHER_UNSPACED.findall(text))
    if han + other <= _TELLING_SHARE * len(text):
        return None
    return "char" if other > _TELLING_SHARE * han else "zh"


def _on_typography(texts: Sequence[str], settings: ScoreSettings, progress: Progress) -> list[Advice]:
    """Only where it costs matches: the same curly quote in both texts does no harm."""
    quirks = [] if settings.plain_typography else [find_quirks(text) for text in texts]
    if not any(quirks):
        return []
    plain = _word_matches(texts, replace(settings, plain_typography=True), progress)
    as_typed = _word_matches(texts, settings, progress)
    # More matches alone prove nothing: an ellipsis that matched becomes three full stops that match.
    harmed = [
        name
        for name, (hits, misses) in plain.items()
        if hits > as_typed[name][0] and misses < as_typed[name][1]
    ]
    if not harmed:
        return []
    *kinds, last = dict.fromkeys(kind for found in quirks for kind in found)
    listed = f"{', '.join(kinds)} and {last}" if kinds else last
    message = f"{listed.capitalize()}, as pasted from Word or a PDF, cost {' and '.join(harmed)} matches."
    places = tuple(sorted(span for spans in found.values() for span in spans) for found in quirks)
    return [Advice(message, "Read them as plain", "plain_typography", True, places)]


def _word_matches(
    texts: Sequence[str], settings: ScoreSettings, progress: Progress
) -> Mapping[str, tuple[int, int]]:
    """How many of the candidate's tokens match, and how many do not, for each metric."""
    outcomes = {}
    for metric, tokenize in (("BLEU", bleu_tokens), ("ROUGE", rouge_tokens)):
        own, *theirs = (count_ngrams(tokenize(text, settings).words, 1, progress) for text in texts)
        matched = (own & Counter(most_in_one(theirs))).total()
        outcomes[metric] = matched, own.total() - matched
    return outcomes
