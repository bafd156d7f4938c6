"""Finds words in the reports of many cases, a short step at a time."""

import re
from collections.abc import Sequence

import numpy as np

from casescope.arrays import Bools
from casescope.cases import Case

_CASES_PER_STEP = 2_000
# Folding a text's case takes longer than searching it, so folded texts are kept, up to this many characters.
_KEPT_CHARACTERS = 500_000_000


class TextSearch:
    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = cases
        self._folded: list[str] = []
        self._kept_characters = 0
        self._hits: dict[str, list[bool]] = {}

    def step(self, terms: Sequence[str]) -> bool:
        """Search some more. Returns False once `hits` is ready for every term."""
        self._hits = {term: self._hits.get(term, []) for term in terms}
        for term, hits in self._hits.items():
            if len(hits) < len(self._cases):
                texts = self._texts(len(hits))
                if " " in term:  # A phrase may run over the end of a line.
                    phrase = re.compile(r"\s+".join(map(re.escape, term.split())))
                    hits += [phrase.search(text) is not None for text in texts]
                else:
                    hits += [term in text for text in texts]
                return True
        return False

    def hits(self, term: str) -> Bools:
        """[case]: one of its reports holds the term."""
        return np.array(self._hits[term], dtype=bool)

    def _texts(self, start: int) -> list[str]:
        stop = start + _CASES_PER_STEP
        if start < len(self._folded):
            return self._folded[start:stop]
        texts = ["\0".join([r.text for r in case.reports]).casefold() for case in self._cases[start:stop]]
        if self._kept_characters < _KEPT_CHARACTERS:
            self._kept_characters += sum(map(len, texts))
            self._folded += texts
        return texts
