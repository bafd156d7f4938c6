"""The splitter for pathology text. Saved models name it, so what it does must never change."""

import re
import unicodedata
from bisect import bisect_left
from itertools import chain, compress, filterfalse, islice

from casescope.arrays import Ints
from casescope.text.memo import memoized
from casescope.text.scopes import LINE, PARAGRAPH, PUNCTUATION, mark_scopes
from casescope.text.words import Splitter, span_array

_LETTER = r"[^\W\d_]"
_REST_OF_WORD = rf"{_LETTER}*+(?:[\u0300-\u036f\u00ad\u200c\u200d\u2060]++{_LETTER}*+)*+"
_MEASURE = r"[0-9]{1,3}(?:[.,][0-9]{1,2})?"
_TOKEN = re.compile(
    "|".join(
        [
            r"[tT](?i:cga[\W_]{1,3}[a-z0-9]{2}[\W_]{1,3}[a-z0-9]{4}(?:-[a-z0-9]+)*)",
            r"[cC][0-9]{2}(?:\.?[0-9])?",
            r"[pP][TN] [0-4](?![0-9/]|[.,][0-9])",
            r"[rRhHsScC]/[oOpPwW]\b",
            rf"[nN][oO][nN][-\u2010\u2011 ]{_LETTER}++",
            # Digits belong to the letters before them: CD20, and pT2a N0 M0 where no space parts those.
            rf"{_LETTER}{_REST_OF_WORD}(?:[0-9]++(?:[a-dA-D](?![a-lo-zA-LO-Z]))?)?",
            r"[:%/.;,()?+]",
            # A line that goes on in lower case was only wrapped.
            r"\n(?![ \t]*+[a-z])\s*+",
            r"[89][0-9]{3} ?/ ?[0-9]",
            # OCR often reads "cm" as "em".
            rf"{_MEASURE}(?: ?[xX×] ?{_MEASURE}){{0,2}}[ -]?[cCeEmM][mM]\b",
            r"(?<!/)[0-9]{1,2}(?: ?/ ?| (?i:of|out of) )[0-9]{1,2}(?![0-9/]|[.,][0-9])",
            r"[0-9]++(?:[.,][0-9]++)*+",
            r"[-\u2013\u2014](?<!\w.)",
        ]
    )
)
# `_TOKEN` is slow, so a text is cut at its spaces and before its line ends, and each piece is searched only
# once. These three match all that a token can hold or look past, and some more: no cut is made there.
_INNER_SPACE = re.compile(
    r"[ ](?<=[0-9/xX×fFnNtT].)(?:"
    r"(?<=[0-9].)(?=[/xX×oO]|[cCeEmM][mM])|(?=[0-9])(?:(?<=[/xX×TN].)|(?<=[oO][fF].))"
    r"|(?<=[nN][oO][nN].)|(?<=[uU][tT].)(?=[oO][fF] [0-9]))"
)
_BLANK_AFTER_LINE = re.compile(r"\n\s+")
_INNER_BARCODE = re.compile(r"[gG](?<=[tT][cC].)[aA][\W_]{1,3}[^\W_]{2}[\W_]{1,3}")
# Control characters stand in for those. A text's own count as any other.
_HELD_SPACE, _HELD_LINE, _OTHER_CONTROL = "\0", "\1", "\2"
_CODE = re.compile(r"tcga.+|c[0-9]{2}(\.?[0-9])?|[89][0-9]{3} ?/ ?[0-9]")
_CATEGORY = re.compile(
    r"(?:[yr]?p|[yr])?(t ?[0-4]|n ?[0-3]|m[01])[a-d]?|(?:[yr]?p)(tis|[tnm]x|no|mo|tl|nl|ni)[a-d]?"
)
_MISREAD = {"no": "n0", "mo": "m0", "tl": "t1", "nl": "n1", "ni": "n1"}
_STAGE_GROUP = re.compile(r"(iv|i{1,3})[abc][1-3]?")
NUMBER_WORDS = str.split(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
)
_DIGITS = {word: str(number) for number, word in enumerate(NUMBER_WORDS)}
_DIMENSION = re.compile(_MEASURE)
_FRACTION = re.compile(r"([0-9]+)\D+([0-9]+)")
_CASSETTE = re.compile(r"[a-z][0-9]{2,}[a-d]?|.*[0-9]{4}.*")
_STAINS = ("p16", "p40", "p53", "p57", "p63", "s100")
_BRITISH = re.compile(r"ae(?=[mcv]|sth|di)|oe(?=so|de|str|li)|(?<=tum)our|(?<=fav)our")
# The sizes at which a T category changes in some organ.
_CENTIMETRES = (0.1, 0.5, 1, 2, 3, 4, 5, 7, 10)


class ClinicalSplitter(Splitter):
    """Words with their scope (negated, history, the tumour's specimen), TNM categories and binned sizes.

    Barcodes, ICD-O codes and long numbers become placeholders, as in `WordSplitter`.
    """

    KIND = "clinical-1"

    def words(self, text: str) -> list[str]:
        return list(filterfalse(PUNCTUATION.__contains__, marked_tokens(text)))

    def words_and_spans(self, text: str) -> tuple[list[str], Ints]:
        tokens = marked_tokens(text)
        kept = [token not in PUNCTUATION for token in tokens]
        return list(compress(tokens, kept)), token_spans(text)[kept]


def marked_tokens(text: str) -> list[str]:
    """The words, with the punctuation between them."""
    return mark_scopes(plain_tokens(text))


def plain_tokens(text: str) -> list[str]:
    return list(chain.from_iterable(map(_tokens_of_piece, _pieces(text))))


def token_spans(text: str, count: int | None = None) -> Ints:
    """[token, 2]: where each of `plain_tokens` stands, or each of the first `count`."""
    return span_array(map(re.Match.span, islice(_TOKEN.finditer(text), count)))


def _pieces(text: str) -> list[str]:
    text = text.replace(_HELD_SPACE, _OTHER_CONTROL).replace(_HELD_LINE, _OTHER_CONTROL)
    text = _INNER_SPACE.sub(_HELD_SPACE, text)
    text = _BLANK_AFTER_LINE.sub(_held, text)
    if "tcga" in text.lower():
        text = _INNER_BARCODE.sub(_held, text)
    return text.replace(LINE, " " + LINE).split(" ")


def _held(match: re.Match[str]) -> str:
    return match[0][0] + match[0][1:].replace(" ", _HELD_SPACE).replace(LINE, _HELD_LINE)


@memoized
def _tokens_of_piece(piece: str) -> tuple[str, ...]:
    return tuple(map(_normalise, _TOKEN.findall(piece.replace(_HELD_SPACE, " ").replace(_HELD_LINE, LINE))))


@memoized
def _normalise(token: str) -> str:
    if token[0] == LINE:
        return PARAGRAPH if token.count(LINE) > 1 else LINE
    if not token[0].isalnum():
        return token if token.isascii() else "-"
    word = token.lower()
    if _CODE.fullmatch(word):
        return "<code>"
    if "0" <= word[0] <= "9":
        return _number(word)
    if category := _CATEGORY.fullmatch(word):
        bare = (category[1] or category[2]).replace(" ", "")
        return "p" * (word[0] in "pyr") + _MISREAD.get(bare, bare)
    if group := _STAGE_GROUP.fullmatch(word):
        return group[1]
    if word in _DIGITS:
        return _DIGITS[word]
    if not word.isalpha() and _CASSETTE.fullmatch(word) and word not in _STAINS:
        return "<number>"
    if not (word.isascii() and word.isalnum()):
        word = "".join(each for each in unicodedata.normalize("NFKD", word) if each.isalnum() or each == "/")
    return _BRITISH.sub(lambda match: "or" if match[0] == "our" else "e", word.casefold())


def _number(word: str) -> str:
    if word.endswith("m"):
        return _size(word)
    if ("/" in word or " " in word) and (fraction := _FRACTION.fullmatch(word)):
        # Mostly positive lymph nodes, or a grade.
        part, whole = map(int, fraction.groups())
        return f"<{min(part, 10)} of {whole if whole <= 4 else 'many'}>"
    return word if len(word) <= 2 else "<number>"


def _size(measure: str) -> str:
    """By its greatest dimension."""
    greatest = max(float(each.replace(",", ".")) for each in _DIMENSION.findall(measure))
    step = bisect_left(_CENTIMETRES, greatest / 10 if measure.endswith("mm") else greatest)
    return f"<to {_CENTIMETRES[step]} cm>" if step < len(_CENTIMETRES) else "<larger>"
