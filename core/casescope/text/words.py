"""Splitters that need no rules from a file. Saved models name them, so what they do must never change."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np

from casescope.arrays import Ints
from casescope.cases import Report


class Splitter(ABC):
    KIND: ClassVar[str]

    def words(self, text: str) -> list[str]:
        """The normalised words of `text`."""
        return self.words_and_spans(text)[0]

    @abstractmethod
    def words_and_spans(self, text: str) -> tuple[list[str], Ints]:
        """The same words, and [word, 2] half-open code-point offsets into `text`."""

    def for_report(self, report: Report) -> Self:
        """One that also goes by what the input said of this report."""
        return self

    def settings(self) -> dict[str, Any]:
        """What a model file stores to make this splitter again."""
        return {"kind": self.KIND}


def span_array(spans: Iterable[tuple[int, int]]) -> Ints:
    return np.fromiter(chain.from_iterable(spans), np.int64).reshape(-1, 2)


_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"[^\W\d_{_HAN_AND_KANA}]+"
_INSIDE_A_WORD = "[\u0300-\u036f\u00ad\u200c\u200d\u2060]"
_BARCODE = r"tcga[\W_]{1,3}[a-z0-9]{2}[\W_]{1,3}[a-z0-9]{4}(?:-[a-z0-9]+)*"
_TOPOGRAPHY = r"c[0-9]{2}(?:\.?[0-9])?"
_NUMBER = r"[0-9]+(?:[.,][0-9]+)*"
_MORPHOLOGY = r"[89][0-9]{3} ?/ ?[0-9]"
_SHARED = f"{_BARCODE}|{_TOPOGRAPHY}|{_MORPHOLOGY}|{_NUMBER}|[:%]"
_ASCII_WORD = re.compile(f"{_SHARED}|[a-z]+")
_ANY_WORD = re.compile(
    f"{_SHARED}|{_LETTERS}(?:{_INSIDE_A_WORD}+(?:{_LETTERS})?)*|[{_HAN_AND_KANA}]", re.IGNORECASE
)


class WordSplitter(Splitter):
    """The splitter of the models that CaseScope trains.

    Barcodes, ICD-O codes and long numbers become placeholders. A model then cannot read its answer off a
    stamp, and no such identifier enters a vocabulary.
    """

    KIND = "words-1"

    def words(self, text: str) -> list[str]:
        if text.isascii():
            return [word if word.isalpha() else _mask(word) for word in _ASCII_WORD.findall(text.lower())]
        return [_normalise(word) for word in _ANY_WORD.findall(text)]

    def words_and_spans(self, text: str) -> tuple[list[str], Ints]:
        matches = list(_ANY_WORD.finditer(text))
        return [_normalise(match[0]) for match in matches], span_array(match.span() for match in matches)


def _normalise(word: str) -> str:
    if not word.isascii():
        decomposed = unicodedata.normalize("NFKD", word).casefold()
        return "".join(character for character in decomposed if character.isalnum())
    return word.lower() if word.isalpha() else _mask(word.lower())


def _mask(word: str) -> str:
    if word[0].isalpha():
        return "<code>"
    return word if len(word) <= 2 else "<number>"


class StandInSplitter(Splitter):
    """For FrESCO models whose own rules are unknown: lower-cased runs of letters and digits."""

    KIND = "stand-in-1"
    _WORD = re.compile(r"[^\W_]+")

    def words(self, text: str) -> list[str]:
        return [word.lower() for word in self._WORD.findall(text)]

    def words_and_spans(self, text: str) -> tuple[list[str], Ints]:
        return self.words(text), span_array(match.span() for match in self._WORD.finditer(text))
