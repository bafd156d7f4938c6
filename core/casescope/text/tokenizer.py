"""Reports to the word ids that one model reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from casescope.arrays import Ints
from casescope.cases import Report
from casescope.errors import InputError, ModelError
from casescope.text.clinical import ClinicalSplitter
from casescope.text.passages import SectionSplitter
from casescope.text.vocabulary import Vocabulary
from casescope.text.words import Splitter, StandInSplitter, WordSplitter, span_array


def splitter_from_settings(settings: Mapping[str, Any]) -> Splitter:
    for splitter in (WordSplitter(), ClinicalSplitter(), SectionSplitter(), StandInSplitter()):
        if settings["kind"] == splitter.KIND:
            return splitter
    if settings["kind"] == "bardi-1":
        from casescope.text.bardi import BardiSplitter

        return BardiSplitter(settings["rules"], settings["lowercase"], settings["separator"])
    raise ModelError(f"The tokenizer {settings['kind']!r} is unknown to this version of CaseScope.")


@dataclass(frozen=True)
class Tokenizer:
    splitter: Splitter
    vocabulary: Vocabulary | None
    """None for a FrESCO model whose data folder kept no words. It reads stored ids only."""
    size: int
    """The number of ids that the model has vectors for."""

    @property
    def unknown_id(self) -> int:
        return self.size - 1 if self.vocabulary is None else self.vocabulary.unknown_id

    def ids(self, report: Report) -> Ints:
        """The ids stored with the report if they are this model's, else those of its text."""
        stored = self._stored_ids(report)
        if stored is not None:
            return stored
        return self.text_vocabulary().ids(self.splitter.for_report(report).words(report.text))

    def ids_and_spans(self, report: Report) -> tuple[Ints, Ints]:
        """`ids`, and [word, 2] code-point offsets. A word that is not found in the text has an empty span."""
        stored = self._stored_ids(report)
        if stored is None:
            words, spans = self.splitter.for_report(report).words_and_spans(report.text)
            return self.text_vocabulary().ids(words), spans
        spans = np.zeros((len(stored), 2), dtype=np.int64)
        if report.tokens is not None and report.tokens.text_is_decoded:
            decoded = span_array(match.span() for match in re.finditer("[^ ]+", report.text))
            if len(decoded) == len(stored):
                return stored, decoded
        if self.vocabulary is not None:
            words, found = self.splitter.words_and_spans(report.text)
            of_text = self.vocabulary.ids(words).tolist()
            matcher = SequenceMatcher(None, stored.tolist(), of_text, autojunk=False)
            for in_stored, in_text, length in matcher.get_matching_blocks():
                spans[in_stored : in_stored + length] = found[in_text : in_text + length]
        return stored, spans

    def _stored_ids(self, report: Report) -> Ints | None:
        tokens = report.tokens
        if tokens is None:
            return None
        if tokens.vocabulary == ("" if self.vocabulary is None else self.vocabulary.fingerprint):
            if len(tokens.ids) and not 0 <= tokens.ids.min() <= tokens.ids.max() < self.size:
                raise InputError(
                    f"Report {report.id} holds word ids outside the model's {self.size:,} words. "
                    "Use the model that was trained on this data folder."
                )
            return tokens.ids
        if tokens.text_is_decoded:
            raise InputError(
                "These reports are stored as word ids of another vocabulary than the model's, and their text "
                "was not kept. Use the model that was trained on this data folder."
            )
        return None

    def text_vocabulary(self) -> Vocabulary:
        if self.vocabulary is None:
            raise InputError(
                "This model's data folder has no vocabulary, so the model reads only that folder's word ids. "
                "Add id2word_fold0.json or id_to_token.json to the folder to read text."
            )
        return self.vocabulary
