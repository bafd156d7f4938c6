"""Topography and morphology: each is one entry that sets two tasks."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from casescope.arrays import Floats
from casescope.cases import Case, Report
from casescope.model_info import HISTOLOGY_TASK, SITE_TASK, SUBSITE_TASK, ModelInfo
from casescope.oncology.codes import BEHAVIOR_TASK, CodeBook, standard_names, topography
from casescope.oncology.fields import Entry, Field
from casescope.results import Prediction

_MORPHOLOGY = re.compile(r"(?:M-?)?([89][0-9]{3})(?: ?/ ?|(?=[0-3]$)|$)([0-369]?)", re.IGNORECASE)
_LAST_HISTOLOGY = "9993"
_MOST_GUESSES = 5
_LEAST_PROBABLE_GUESS = 0.02
_LEAST_PROBABLE_BEST = 0.25  # Words that the model has never seen stay under this.


class IcdOField(Field, ABC):
    """For words that are in no name, the default model can rank its codes."""

    _SENTENCE: str
    _RANKED_TASK: str

    def guesses(self, text: str, model: ModelInfo, predict: Callable[[Case], Prediction]) -> list[Entry]:
        prediction = predict(Case("typed", (Report("typed", self._SENTENCE.format(text)),)))
        probabilities: Floats = prediction.probabilities(self._RANKED_TASK)[-1]
        labels = model.task(self._RANKED_TASK).labels
        ranked = np.argsort(-probabilities)[:_MOST_GUESSES]
        best = ranked[probabilities[ranked] >= _LEAST_PROBABLE_GUESS]
        is_sure = probabilities.max() >= _LEAST_PROBABLE_BEST
        return [self._guess(labels[at], prediction) for at in best if is_sure]

    @abstractmethod
    def _guess(self, label: str, prediction: Prediction) -> Entry: ...


class TopographyField(IcdOField):
    hint = "C50.4, or words such as: breast upper outer"
    _SENTENCE = "{}, biopsy: malignant neoplasm."
    _RANKED_TASK = SUBSITE_TASK

    def __init__(self, codes: CodeBook, examples: Mapping[str, str]) -> None:
        """`examples` holds one of the model's own labels for each task, to spell the others alike."""
        super().__init__("Site", (SITE_TASK, SUBSITE_TASK))
        self._codes, self._examples, self._synonyms = codes, examples, _synonyms(codes, SUBSITE_TASK)
        known = {*standard_names()[SUBSITE_TASK], *codes.names.get(SUBSITE_TASK, ())}
        self.entries = [self._entry(code) for code in sorted(known)]

    def _by_code(self, typed: str) -> list[Entry]:
        if (code := topography(typed)) is None:
            return []
        found = [entry for entry in self.entries if entry.code.startswith(code)]
        if not found and "." in code:
            return [self._entry(code)]
        return sorted(found, key=lambda entry: not entry.code.endswith(".9"))

    def _guess(self, label: str, prediction: Prediction) -> Entry:
        return self._entry(label)

    def _entry(self, code: str) -> Entry:
        name, organ = self._codes.name(SUBSITE_TASK, code), self._codes.name(SITE_TASK, code[:3])
        values = {
            SITE_TASK: _spelled_like(code, self._examples.get(SITE_TASK, "C50")),
            SUBSITE_TASK: _spelled_like(code, self._examples.get(SUBSITE_TASK, "C50.9")),
        }
        return Entry(code, name, values, (f"{organ} {name}", *self._synonyms.get(code, ())))


class MorphologyField(IcdOField):
    hint = "8500/3, or words such as: lobular in situ"
    _SENTENCE = "{}"
    _RANKED_TASK = HISTOLOGY_TASK

    def __init__(self, codes: CodeBook, example: str) -> None:
        super().__init__("Histology", (HISTOLOGY_TASK, BEHAVIOR_TASK))
        self._codes, self._synonyms = codes, _synonyms(codes, HISTOLOGY_TASK)
        self._labels_hold_behavior = "/" in example
        self.entries = [self._entry(*code.split("/")) for code in sorted(self._known())]

    def _known(self) -> Iterator[str]:
        standard = standard_names()[HISTOLOGY_TASK]
        # A registry codes a metastasis to its primary tumour, so it has no use for /6 and /9.
        yield from (code for code in standard if code[4:] in ("/0", "/1", "/2", "/3"))
        yield from (f"{code}/3" for code in self._codes.names.get(HISTOLOGY_TASK, ()) if code not in standard)

    def _by_code(self, typed: str) -> list[Entry]:
        found = _MORPHOLOGY.fullmatch(typed)
        if found is None or found[1] > _LAST_HISTOLOGY:
            return []
        histology, behavior = found.groups()
        if behavior:
            return [self._entry(histology, "3" if behavior in "69" else behavior)]
        listed = [entry for entry in reversed(self.entries) if entry.code.startswith(histology)]
        if self._labels_hold_behavior:
            return listed
        name = f"{self._codes.name(HISTOLOGY_TASK, histology)} (behavior unchanged)".lstrip()
        return [Entry(histology, name, {HISTOLOGY_TASK: histology}), *listed]

    def _guess(self, label: str, prediction: Prediction) -> Entry:
        """With the likeliest behavior that ICD-O lists for it."""
        listed = [digit for digit in "0123" if self._codes.name(HISTOLOGY_TASK, f"{label}/{digit}")] or ["3"]
        probabilities = prediction.probabilities(BEHAVIOR_TASK)[-1]
        return self._entry(label, max(listed, key=lambda digit: probabilities[int(digit)]))

    def _entry(self, histology: str, behavior: str) -> Entry:
        code, general = f"{histology}/{behavior}", self._codes.name(HISTOLOGY_TASK, histology)
        kind = standard_names()[BEHAVIOR_TASK][behavior].lower()
        name = self._codes.name(HISTOLOGY_TASK, code) or (general and f"{general}, {kind}")
        # A histology's own names, and those of loaded lists, say nothing of behavior.
        others = (general, *re.sub(r" \(.*\)", "", general).split(" or "), *self._synonyms.get(histology, ()))
        values = {HISTOLOGY_TASK: code if self._labels_hold_behavior else histology, BEHAVIOR_TASK: behavior}
        synonyms = tuple(other if behavior == "3" else f"{other} {kind}" for other in dict.fromkeys(others))
        return Entry(code, name, values, synonyms, is_usual=behavior == "3")


def is_morphology(label: str) -> bool:
    return _MORPHOLOGY.fullmatch(label) is not None


def _synonyms(codes: CodeBook, task: str) -> dict[str, list[str]]:
    found = defaultdict(list)
    for code, term in codes.terms.get(task, ()):
        found[code].append(term)
    return found


def _spelled_like(subsite: str, example: str) -> str:
    if len(example) == len("C50"):
        return subsite[:3]
    return subsite if "." in example else subsite.replace(".", "")
