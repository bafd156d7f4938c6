"""What there is to know about a model apart from its weights. Importing this does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from casescope.cases import Case
from casescope.errors import InputError

Pooling = Literal["cls", "mean"]
POOLINGS: tuple[Pooling, ...] = get_args(Pooling)

TITLES = {
    "cnn": "CNN",
    "hisan": "HiSAN",
    "transformer": "transformer",
    "function": "a Python function",
    None: "none: it reads report embeddings",
}
WITH_WORD_ATTENTION = ("hisan",)


Alignment = Literal["scaled-dot", "dot", "general", "additive", "content", "location"]
ALIGNMENTS: tuple[Alignment, ...] = get_args(Alignment)
PARAMETER_FREE_ALIGNMENTS: tuple[Alignment, ...] = ("scaled-dot", "dot", "content")

REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK = "reportable", "site", "subsite"
SIDE_TASK, HISTOLOGY_TASK = "laterality", "histology"
STAND_IN_NOTICE = (
    "This model's own tokenizer rules are unknown, so a simple one is used for new text: lower-cased "
    "runs of letters and digits. Watch the share of unknown words."
)


@dataclass(frozen=True)
class AttentionRules:
    """The parts of the case layer that can be changed without training it again."""

    forward_mask: bool
    alignment: Alignment
    hard: bool
    muted_heads: frozenset[int] = frozenset()
    """Heads, counted from 0, that pass nothing on."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "muted_heads", frozenset(self.muted_heads))


@dataclass(frozen=True)
class Task:
    """One thing that a model predicts."""

    name: str
    labels: tuple[str, ...] = field(repr=False)
    """The classes, in the order of the logits."""
    label_names: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    """The standard name of each label that has one."""
    abstains: bool = False
    """The last class means "no answer"."""
    ntask_gated: bool = False
    """The model's Ntask head can withhold this task's answer."""
    out_of_scope: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False, hash=False)
    """Under "reportable", "site" and "histology": the labels with which this task has no answer, and why."""
    threshold: float | None = None
    """The probability from which the validation answers were 97% right."""
    no_ground_flag: str = ""
    """The flag for a text that gives no ground for any class; empty if the model cannot tell."""

    @property
    def title(self) -> str:
        return task_title(self.name)

    def describe(self, label: str) -> str:
        """The label with its name, such as "C50 Breast"."""
        if self.abstains and label == self.labels[-1]:
            return "abstain"
        return f"{label} {self.label_names.get(label, '')}".strip()

    def index(self, label: str) -> int:
        try:
            return self.labels.index(label)
        except ValueError:
            raise InputError(f"The task {self.name} has no class {label!r}. Labels are text.") from None


def task_title(name: str) -> str:
    """A task's name as a heading."""
    words = [word.upper() if len(word) == 1 else word for word in name.split("_")]
    return name[:1].upper() + " ".join(words)[1:]


@dataclass(frozen=True)
class ModelInfo:
    name: str
    digest: str
    """The SHA-256 of the weights and of every setting that affects an answer."""
    tasks: tuple[Task, ...]
    encoder: str | None
    """Its kind. None for a bare case layer, which reads report embeddings."""
    heads: int
    forward_mask: bool
    alignment: Alignment
    hard: bool
    by_tumour: bool | None = None
    """Whether a FrESCO model was trained on tumours or on whole patients, where that is known."""
    notices: tuple[str, ...] = ()
    """What the user should know about how the model was opened."""
    card: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    stand_in_tokenizer: bool = False
    """The model's own rules for splitting raw text are unknown."""
    recalled: bool = False
    """The head count and the rules are those that the user gave for these weights on an earlier day."""
    reads_by_part: bool = False
    """It reads by section and codes cancers, so it gives findings and tumours."""

    @property
    def encoder_title(self) -> str:
        return TITLES.get(self.encoder, str(self.encoder))

    @property
    def has_word_attention(self) -> bool:
        return self.encoder in WITH_WORD_ATTENTION

    def reads_text_of(self, case: Case) -> bool:
        """Otherwise it takes the case's embeddings. Given both, it trusts the encoder it was trained with."""
        embedded = [report for report in case.reports if report.embedding is not None]
        return self.encoder is not None and (not embedded or any(report.text for report in embedded))

    @property
    def rules(self) -> AttentionRules:
        """The rules that the model was trained under."""
        return AttentionRules(self.forward_mask, self.alignment, self.hard)

    def task(self, name: str) -> Task:
        for task in self.tasks:
            if task.name == name:
                return task
        known = ", ".join(task.name for task in self.tasks)
        raise InputError(f"The model has no task {name!r}. Its tasks are {known}.")
