"""The labels that a reviewer may enter for a task, and how typed text is read as one of them."""

import re

from casescope.errors import InputError
from casescope.model_info import Task
from casescope.oncology.codes import NAACCR_SIDES, CodeBook, topography

BLANK = "(blank)"
"""The entry that leaves a task without a value."""

_HISTOLOGY = re.compile(r"[89][0-9]{3}")
_LAST_HISTOLOGY = "9993"
# NAACCR's digits, for a model that was trained on only some of them.
_DIGITS = {"laterality": "0123459", "behavior": "0123", "grade": "123456789"}


class Choices:
    """The model's classes, then the other codes of the loaded lists, spelled as the model spells its own."""

    def __init__(self, task: Task, codes: CodeBook) -> None:
        self.task = task
        self._own = task.labels[:-1] if task.abstains else task.labels
        self._is_topography = task.name in ("site", "subsite") and any(map(topography, self._own))
        self._is_histology = task.name == "histology" and any(map(_HISTOLOGY.fullmatch, self._own))
        self.names = {
            label: task.label_names.get(label) or codes.name(task.name, label)
            for label in (*self._own, *self._other_labels(codes))
        }
        """Each label's name, which may be empty."""

    def entries(self) -> list[str]:
        """What completion offers, such as "C50.4 Upper-outer quadrant of breast"."""
        return [*(self._entry(label) for label in self.names), BLANK]

    def matching(self, text: str) -> list[str]:
        """The entries that hold every word of `text`, likeliest first."""
        code = self._as_code(text.strip())
        if code and code not in self.names:
            return [code]
        typed = (code or text).casefold().split()
        start = " ".join(typed)
        if start == "-":
            return [BLANK]
        found = [entry for entry in self.entries() if all(word in entry.casefold() for word in typed)]

        def distance(entry: str) -> tuple[bool, ...]:
            whole = entry.casefold()
            label, _, name = whole.partition(" ")
            is_exact = start in (whole, label, name.removesuffix(", nos"))
            return not is_exact, not whole.startswith(start), not name.startswith(start)

        return sorted(found, key=distance) if typed else found

    def resolve(self, text: str) -> str:
        """The label that `text` stands for: a code, a name, an entry, or words that only one entry holds."""
        typed = " ".join(text.split())
        if typed in self.names:
            return typed
        if typed.casefold() in (BLANK, "blank", "-"):
            return ""
        if code := self._as_code(typed):
            return code
        labels = {self._entry(label): label for label in self.names} | {BLANK: ""}
        found = [
            label
            for entry, label in labels.items()
            if typed and typed.casefold() in map(str.casefold, (entry, label, self.names.get(label, "")))
        ] or [labels[entry] for entry in self.matching(typed)]
        if len(found) == 1:
            return found[0]
        problem = f"{len(found):,} codes match" if found else "no code or name matches"
        raise InputError(f"{self.task.title}: {problem}. Choose from the list, or type - to leave it blank.")

    def _entry(self, label: str) -> str:
        name = self.names[label]
        return label if name.casefold() in ("", label.casefold()) else f"{label} {name}"

    def _other_labels(self, codes: CodeBook) -> list[str]:
        listed = list(codes.names.get(self.task.name, {}))
        if self._is_topography or self._is_histology:
            return [code for label in listed if (code := self._as_code(label))]
        if all(len(label) == 1 and label.isdigit() for label in self._own):
            return listed or list(_DIGITS.get(self.task.name, ""))
        return list(NAACCR_SIDES) if self.task.name == "laterality" and "left" in self._own else []

    def _as_code(self, text: str) -> str | None:
        """A well-formed ICD-O code, which is accepted though neither the model nor a loaded list has it."""
        if self._is_histology:
            bare = re.sub(r"/[0-369]$", "", text)  # Registrars write the behaviour too.
            return bare if _HISTOLOGY.fullmatch(bare) and bare <= _LAST_HISTOLOGY else None
        code = topography(text) if self._is_topography else None
        if code is None:
            return None
        example = next(label for label in self._own if topography(label))
        if len(example) == len("C50"):
            return None if "." in code else code
        if "." not in code:
            return None
        return code if "." in example else code.replace(".", "")
