"""Finding the names of ICD-O codes in a report, where they are neither negated nor history."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from safetensors import safe_open

from casescope.structure.cues import Cues
from casescope.text.clinical import plain_tokens
from casescope.text.memo import memoized
from casescope.text.passages import Run, lone_run
from casescope.text.scopes import HISTORY, NEGATED, PUNCTUATION, TUMOUR_SITE, names_tumour, places
from casescope_resources import DEFAULT_MODEL

_SAME_WORD = {"infiltrating": "invasive", "duct": "ductal", "gastric": "stomach"}
_ASIDE = re.compile(r"\s*(\([^)]*\)(?![(;\w])|\[[^]]*\]|,? NOS\b)")
_FOLLOWS_THE_HEAD = re.compile(r"(with|without|of|in|grade) ")
_NIPPLE = "C50.0"  # Nearly every mastectomy names it.
_SOUNDS_MALIGNANT = ("oncocytoma", "histiocytoma")
_USUAL_STEMS = ("oma", "tumo", "emia")
_REACH_BEFORE, _REACH_AFTER = 240, 100  # In characters.
_FILLERS = frozenset(["of", "the", "and", "portion", *PUNCTUATION])


class Mention(NamedTuple):
    codes: frozenset[str]
    """Several, if they share the name."""
    run: Run
    first: int
    last: int
    """Positions among its tokens."""
    is_cancer: bool = True


class _Node(dict[str, "_Node"]):
    """The words that may follow, and the codes of the name that ends here."""

    codes: frozenset[str] = frozenset()


class HistologyNames:
    """Finds the longest name at each place, in ICD-O's inverted word order or the usual one."""

    def __init__(self, names: Iterable[tuple[str, str]]) -> None:
        self._root, stems = _Node(), set(_USUAL_STEMS)
        for code, name in names:
            for wording in _wordings(name):
                if not any(stem in wording.lower() for stem in _USUAL_STEMS):
                    stems.add(max(wording.lower().split(), key=len, default=_USUAL_STEMS[0]))
                node = self._root
                for word in (_affirmed(each) for each in plain_tokens(wording) if each not in PUNCTUATION):
                    node = node.setdefault(word, _Node())
                node.codes |= {code}
        first_words, self._stems = frozenset(self._root), Cues(sorted(stems))
        self._begins_a_name = memoized(lambda token: _affirmed(token) in first_words)

    def runs_around(self, words: str) -> list[Run]:
        """Of words with only spaces between them: as far around each possible name as a scope can reach."""
        spans: list[tuple[int, int]] = []
        for _, start, end in self._stems.places(words.lower()):
            start = words.rfind(" ", 0, max(0, start - _REACH_BEFORE)) + 1
            start = spans.pop()[0] if spans and start <= spans[-1][1] else start
            spans.append((start, end + _REACH_AFTER))
        return [lone_run(words, *span) for span in spans]

    def mentions(self, run: Run) -> Iterator[Mention]:
        tokens, free_from = run.tokens, 0
        for first in places(tokens, self._begins_a_name):
            if first < free_from:
                continue
            node, codes, last = self._root, None, first
            for at in range(first, len(tokens)):
                if (word := _affirmed(tokens[at])) in node:
                    node = node[word]
                    if node.codes:
                        codes, last = node.codes, at
                elif word != ",":
                    break
            if codes:
                free_from = last + 1
                yield Mention(codes, run, first, last, _is_cancer(tokens, first, free_from))


class SubsiteNames:
    """Finds a name's words, in any order, on the line of the specimen that holds the tumour."""

    def __init__(self, names: Iterable[tuple[str, str]]) -> None:
        self._by_site: dict[str, list[tuple[str, frozenset[str]]]] = {}
        for code, name in names:
            words = frozenset(map(_affirmed, plain_tokens(_ASIDE.sub("", name)))) - _FILLERS
            if words and not code.endswith(".9") and code != _NIPPLE:
                self._by_site.setdefault(code[:3], []).append((code, words))

    def mentions(self, specimen: Run, site: str) -> Iterator[Mention]:
        line = {
            _affirmed(each): at for at, each in enumerate(specimen.tokens) if each.startswith(TUMOUR_SITE)
        }
        for code, words in self._by_site.get(site, ()) if line else ():
            if words <= line.keys():
                found = [line[word] for word in words]
                yield Mention(frozenset([code]), specimen, min(found), max(found))


@cache
def default_names() -> dict[str, dict[str, str]]:
    """By task and label, as the default model has them. Only its file's header is read."""
    with safe_open(DEFAULT_MODEL, framework="numpy") as file:  # type: ignore[no-untyped-call,unused-ignore]
        tasks = json.loads(file.metadata()["casescope"])["tasks"]
    return {task["name"]: task["label_names"] for task in tasks}


def _is_cancer(tokens: list[str], start: int, end: int) -> bool:
    words = list(map(_affirmed, tokens[start:end]))
    is_in_situ = words[-1] == "situ" or list(map(_affirmed, tokens[end : end + 2])) == ["in", "situ"]
    return not (is_in_situ or words[-1] in _SOUNDS_MALIGNANT) and any(map(names_tumour, words))


def _wordings(name: str) -> Iterator[str]:
    for alternative in _ASIDE.sub("", name).split(" or "):
        head, *rest = alternative.split(", ")
        yield alternative
        before = [re.sub(r" (type|variant)$", "", part) for part in rest if not _FOLLOWS_THE_HEAD.match(part)]
        yield " ".join([*reversed(before), head, *filter(_FOLLOWS_THE_HEAD.match, rest)])


@memoized
def _affirmed(token: str) -> str:
    """Empty for a word that is negated or history."""
    word = "" if token.startswith((NEGATED, HISTORY)) else token.removeprefix(TUMOUR_SITE)
    return _SAME_WORD.get(word, word)
