"""Replays the normalisation rules that bardi records in metadata.json, keeping character spans."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import regex

from casescope.arrays import Ints
from casescope.errors import InputError, ModelError
from casescope.text.words import Splitter, span_array

# The rules come from a file and were written for an engine that never backtracks. This one can.
TIME_LIMIT = 10.0
_MAX_GROWTH = 20
_GROUP_REFERENCE = regex.compile(r"\$(?:(\$)|\{(\w+)\}|(\w+))", regex.ASCII)

Template = list[str | int]
"""A replacement: literal text and group numbers."""


class BardiSplitter(Splitter):
    KIND = "bardi-1"

    def __init__(self, rules: Sequence[Sequence[str]], lowercase: bool, separator: str) -> None:
        self._settings = {"rules": list(map(list, rules)), "lowercase": lowercase, "separator": separator}
        self._lowercase, self._separator = lowercase, separator
        self._rules = [_compile(number, *rule) for number, rule in enumerate(rules, 1)]
        if not separator:
            raise ModelError("The tokenizer's rules name nothing to split words on.")

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> "BardiSplitter | None":
        """None if the file does not record both the normalizer and the pre-tokenizer."""
        steps = {
            name.rsplit(".", 1)[-1].rstrip("'>"): step for name, step in metadata.get("steps", {}).items()
        }
        normalizer, pre_tokenizer = steps.get("CPUNormalizer"), steps.get("CPUPreTokenizer")
        if normalizer is None or pre_tokenizer is None:
            return None
        rules = [(rule["regex_str"], rule.get("sub_str", "")) for rule in normalizer.get("regex_set", [])]
        return cls(rules, normalizer.get("lowercase", False), pre_tokenizer.get("split_pattern", " "))

    def settings(self) -> dict[str, Any]:
        return {"kind": self.KIND, **self._settings}

    def words_and_spans(self, text: str) -> tuple[list[str], Ints]:
        normal, origins = self._normalise(text)
        words, spans, start = [], [], 0
        for word in normal.split(self._separator):
            if word:
                words.append(word)
                spans.append(_without_spaces(text, origins[start, 0], origins[start + len(word) - 1, 1]))
            start += len(word) + len(self._separator)
        return words, span_array(spans)

    def _normalise(self, text: str) -> tuple[str, Ints]:
        """The rewritten text, and [character, 2]: the span of `text` behind each of its characters."""
        longest = _MAX_GROWTH * (len(text) + 100)
        origins: Ints = np.arange(len(text))[:, None] + np.array([0, 1])
        if self._lowercase:
            lowered = text.lower()
            if len(lowered) != len(text):
                origins = origins.repeat([len(character.lower()) for character in text], axis=0)
            text = lowered
        deadline = time.monotonic() + TIME_LIMIT
        try:
            for pattern, template in self._rules:
                matches = pattern.finditer(text, timeout=max(deadline - time.monotonic(), 1e-6))
                text, origins = _replace(text, origins, matches, template, longest)
        except TimeoutError:
            raise InputError(
                f"The model's tokenizer rules ran for over {TIME_LIMIT:g} s on one report, and were stopped."
            ) from None
        return text, origins


def _compile(number: int, pattern: str, replacement: str) -> tuple[regex.Pattern[str], Template]:
    try:
        # Version 1 reads a class nested in another as their union, as Rust does.
        compiled = regex.compile(pattern, regex.VERSION1)
    except regex.error as error:
        raise ModelError(f"Tokenizer rule {number} is not a regular expression: {error}.") from None
    template: Template = []
    end = 0
    for reference in _GROUP_REFERENCE.finditer(replacement):
        name = reference[2] or reference[3] or ""
        group = int(name) if name.isdigit() else compiled.groupindex.get(name, compiled.groups + 1)
        template.append(replacement[end : reference.start()])
        template.append(group if group <= compiled.groups else reference[1] or "")
        end = reference.end()
    return compiled, [part for part in (*template, replacement[end:]) if part != ""]


def _replace(
    text: str, origins: Ints, matches: Iterator[regex.Match[str]], template: Template, longest: int
) -> tuple[str, Ints]:
    pieces: list[str] = []
    piece_origins: list[Ints] = []
    end = size = 0
    for match in matches:
        pieces.append(text[end : match.start()])
        piece_origins.append(origins[end : match.start()])
        end = match.end()
        matched = origins[match.start() : end]
        whole = np.array([[matched[0, 0], matched[-1, 1]] if len(matched) else [0, 0]])
        for part in template:
            if isinstance(part, str):
                pieces.append(part)
                piece_origins.append(whole.repeat(len(part), axis=0))
            else:
                pieces.append(match[part] or "")
                piece_origins.append(origins[slice(*match.span(part))])
            size += len(pieces[-1])
        if size > longest:
            raise InputError(f"The model's tokenizer rules made a report over {_MAX_GROWTH} times longer.")
    if not pieces:
        return text, origins
    return "".join([*pieces, text[end:]]), np.concatenate([*piece_origins, origins[end:]])


def _without_spaces(text: str, start: int, end: int) -> tuple[int, int]:
    covered = text[start:end]
    start += len(covered) - len(covered.lstrip())
    return start, start + len(covered.strip())
