"""What there is to know about a model apart from its weights. Importing this does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import index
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

Alignment = Literal["scaled-dot", "dot", "general", "additive", "content", "location"]
ALIGNMENTS: tuple[Alignment, ...] = get_args(Alignment)
PARAMETER_FREE_ALIGNMENTS: tuple[Alignment, ...] = ("scaled-dot", "dot", "content")

HEAD_RULES = {"muted_heads": "muted", "uniform_heads": "uniform", "self_only_heads": "self-only"}

REPORTABLE_TASK, SITE_TASK, SUBSITE_TASK = "reportable", "site", "subsite"
SIDE_TASK, HISTOLOGY_TASK = "laterality", "histology"
STAND_IN_NOTICE = (
    "This model's own tokenizer rules are unknown, so a simple one is used for new text: lower-cased "
    "runs of letters and digits. Watch the share of unknown words."
)


@dataclass(frozen=True)
class AttentionRules:
    """What can be changed in the case layer without training. None leaves a rule as it was trained."""

    forward_mask: bool | None = None
    alignment: Alignment | None = None
    hard: bool | None = None
    muted_heads: frozenset[int] = frozenset()
    """Heads, counted from 0, that pass nothing on."""
    uniform_heads: frozenset[int] = frozenset()
    """Those that weigh all the reports that they may see alike."""
    self_only_heads: frozenset[int] = frozenset()
    """Those in which each report attends only to itself."""
    blocked_cells: frozenset[tuple[int, int]] = frozenset()
    """Each a query and a key that it may not see, in any head. -1 is a case's last report."""

    def __post_init__(self) -> None:
        try:
            for name in HEAD_RULES:
                object.__setattr__(self, name, frozenset(map(index, getattr(self, name))))
            cells = frozenset((index(query), index(key)) for query, key in self.blocked_cells)
        except (TypeError, ValueError):
            raise InputError(
                "Give heads as a set of numbers, and blocked cells as pairs of numbers."
            ) from None
        object.__setattr__(self, "blocked_cells", cells)
        if len(self.changed_heads) < sum(len(getattr(self, name)) for name in HEAD_RULES):
            raise InputError("A head can be muted, uniform or self-only, but only one of those.")

    @property
    def changed_heads(self) -> frozenset[int]:
        return self.muted_heads | self.uniform_heads | self.self_only_heads

    def over(self, trained: "AttentionRules") -> "AttentionRules":
        unset = {name: value for name, value in vars(trained).items() if getattr(self, name) is None}
        return replace(self, **unset) if unset else self

    def changes_from(self, trained: "AttentionRules") -> list[str]:
        """In words, which count heads and reports from 1."""
        changes = {
            f"mask {'added' if self.forward_mask else 'lifted'}": self.forward_mask != trained.forward_mask,
            f"{self.alignment} alignment": self.alignment != trained.alignment,
            f"{'hard' if self.hard else 'soft'} attention": self.hard != trained.hard,
        }
        for name, done in HEAD_RULES.items():
            heads = sorted(getattr(self, name))
            changes[f"head{'s' * (len(heads) > 1)} {', '.join(str(each + 1) for each in heads)} {done}"] = (
                bool(heads)
            )
        cells = ["→".join(str(at + (at >= 0)) for at in each) for each in sorted(self.blocked_cells)]
        changes[f"{', '.join(cells) if len(cells) < 4 else f'{len(cells)} cells'} blocked"] = bool(cells)
        return [change for change, applies in changes.items() if applies]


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
    given: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False, compare=False)
    """The hints in use, as JSON: those that the user gave now, or on an earlier day."""
    reads_by_part: bool = False
    """It reads by section and codes cancers, so it gives findings and tumours."""

    @property
    def encoder_title(self) -> str:
        return TITLES.get(self.encoder, str(self.encoder))

    @property
    def has_word_attention(self) -> bool:
        return self.encoder == "hisan"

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
