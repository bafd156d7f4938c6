"""What a model says about a case, as frozen numpy values. Importing this does not import torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from casescope.arrays import Bools, Floats, Ints
from casescope.display.figures import ATTENTION_SCALE, Matrix
from casescope.display.tables import Cell, Columns, Table, number_cell
from casescope.errors import InputError
from casescope.model_info import AttentionRules, ModelInfo, Task

ABSTAINED = "abstained"
NOT_APPLICABLE = "not applicable"
NOT_REPORTABLE = "not reportable"
NOT_READ = "text not read"
INCONSISTENT = "answers disagree"
NAMES_A_CANCER = "text names a cancer"
NO_FINDING = "no part shows a tumour"
NOT_STATED = "not stated"
STATED_TWICE = "stated values differ"
NOT_TRAINED = "not trained for this site"
NOT_TRAINED_HISTOLOGY = "not trained for this histology"

EMPTY_REPORT = "The model found nothing to read in this report."
STATED, INFERRED, BY_RULE = "stated", "inferred", "rule"


@dataclass(frozen=True, slots=True)
class Answer:
    """One task's most probable class at one report."""

    guess: str
    guess_probability: float
    """The model's own, even if it is withheld."""
    flag: str = ""
    """Why the answer is withheld: one of the flags above, its task's `no_ground_flag`, or empty."""
    alone_label: str | None = None
    """What the encoder says of this report without the rest of its case; None if it has no heads."""
    alone_probability: float | None = None
    isolated_label: str | None = None
    """What the same case layer says when this report is the whole case; None in older stored answers."""
    isolated_probability: float | None = None
    source: str = ""
    """`STATED` in the text, `INFERRED` where it might have been, `BY_RULE` from other answers, or empty."""
    settled: str = ""
    settled_probability: float = 0.0
    """What stands in place of the guess, if the text or a rule overrules it."""

    @property
    def label(self) -> str:
        """Empty if the answer is withheld."""
        return "" if self.flag else self.settled or self.guess

    @property
    def probability(self) -> float:
        """0 if the answer is withheld."""
        return 0.0 if self.flag else self.settled_probability if self.settled else self.guess_probability

    def settled_as(self, label: str, probability: float, source: str = BY_RULE) -> "Answer":
        return replace(self, flag="", source=source, settled=label, settled_probability=probability)


Answers = Mapping[str, Answer]
"""By task."""


def labels_of(answers: Answers) -> dict[str, str]:
    return {task: answer.label for task, answer in answers.items()}


@dataclass(frozen=True, slots=True)
class SecondOpinion:
    """A code that the text names, and that is not the model's answer."""

    task: str
    label: str
    name: str
    report: int
    start: int
    end: int
    """Where the words stand in that report."""

    def __str__(self) -> str:
        return f"The text says {self.name}{', ' * bool(self.label)}{self.label}."


@dataclass(frozen=True, slots=True)
class Finding:
    """What the model makes of one part of a report."""

    report: int
    part: str
    """Its letter or number, or empty."""
    specimen: str = field(repr=False)
    start: int
    end: int
    labels: Mapping[str, str] = field(hash=False)
    """By task. One that is withheld is empty."""
    is_metastasis: bool = False
    tumour: int | None = None
    """From 1, within the case. None if the part shows no reportable tumour, or an amendment withdrew it."""


@dataclass(frozen=True, slots=True)
class Fact:
    """A value that a report states of a tumour."""

    tumour: int
    name: str
    value: str
    report: int
    start: int
    end: int
    quote: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Tumour:
    number: int
    description: str
    """Its place and kind, in words."""
    first_report: int
    left_out: tuple[tuple[int, ...], ...] = field(repr=False)
    """For each report, where the parts begin that are not this tumour's."""
    reports: tuple[int, ...] = field(repr=False)
    """Those that hold a part of its own."""


@dataclass(frozen=True, slots=True)
class Tumours:
    """A case, read part by part. Its answers describe the first tumour. Any model's case has facts."""

    found: tuple[Tumour, ...] = ()
    findings: tuple[Finding, ...] = ()
    facts: tuple[Fact, ...] = ()
    particulars: Mapping[str, str] = field(default_factory=dict, hash=False, repr=False)
    """What the checks need beside: the patient's sex and birth, and the dates of the reports."""

    def announcement(self, report: int) -> str:
        others = (each.description for each in self.found[1:] if each.first_report <= report)
        return " ".join(f"Another tumour: {each}." for each in others)

    def stated_values(self) -> dict[str, str]:
        """The first tumour's, with the particulars. Those that conflict are joined by " / "."""
        values = dict(self.particulars)
        for fact in (each for each in self.facts if each.tumour == 1):
            values[fact.name] = " / ".join(filter(None, [values.get(fact.name), fact.value]))
        return values


NO_TUMOURS = Tumours()


@dataclass(frozen=True, slots=True)
class CaseSummary:
    """The little that is kept of each case in a cohort: the answers at its last report."""

    case_id: str
    report_count: int
    answers: Mapping[str, Answer] = field(hash=False)
    text_warning: str = ""
    """Why the case's text may mislead the model, such as an empty report."""
    head_statistics: Floats | None = field(default=None, repr=False, compare=False)
    """[head, 4]: mean entropy in bits, and mean share on the report itself, the previous one and the
    first, over the reports after the first. None for a case of one report."""
    second_opinions: str = ""
    other_tumours: str = ""
    """Sentences that announce those that the answers do not describe."""
    facts: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The values that the reports state, by name, and `Tumours.particulars`."""

    @property
    def warning(self) -> str:
        return " ".join(filter(None, [self.text_warning, self.other_tumours, self.second_opinions]))

    def differs_in_isolation(self, task: str) -> bool:
        """The effect of context. Older stored answers can only be compared with the encoder's."""
        answer = self.answers[task]
        if answer.isolated_label is None:
            return self.changed_by_context(task)
        return not answer.flag and answer.isolated_label != answer.label

    def changed_by_context(self, task: str) -> bool:
        answer = self.answers[task]
        return self.report_count > 1 and not answer.flag and answer.alone_label not in (None, answer.label)


@dataclass(frozen=True, slots=True, eq=False)
class CaseResult:
    """A prediction without its arrays, or a refusal. It is the only result that crosses a process."""

    case_id: str
    report_ids: Sequence[str] = ()
    answers: Sequence[Mapping[str, Answer]] = field(default=(), repr=False)
    text_warnings: Sequence[str] = field(default=(), repr=False)
    second_opinions: Sequence[str] = field(default=(), repr=False)
    """All four are by report."""
    head_statistics: Floats | None = field(default=None, repr=False)
    refusal: str = ""
    """Why the model cannot code the case, which then has no answers."""
    explanation: str = field(default="", repr=False)
    """If it was asked for: the attention, logits and contributions, as JSON."""
    tumours: Tumours = field(default=NO_TUMOURS, repr=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        """For each report, its text's warning, any other tumours and the second opinions."""
        others = map(self.tumours.announcement, range(len(self.answers)))
        by_report = zip(self.text_warnings, others, self.second_opinions, strict=True)
        return tuple(" ".join(filter(None, each)) for each in by_report)

    def summary(self) -> CaseSummary:
        if self.refusal:
            raise InputError(self.refusal)
        warning, opinions = next(filter(None, reversed(self.text_warnings)), ""), self.second_opinions[-1]
        count, tumours = len(self.answers), self.tumours
        described = opinions, tumours.announcement(count - 1), tumours.stated_values()
        return CaseSummary(self.case_id, count, self.answers[-1], warning, self.head_statistics, *described)


@dataclass(frozen=True, slots=True, eq=False)
class Classifier:
    """The case layer's last step for one task."""

    task: Task
    weight: Floats = field(repr=False)
    """[class, head, size]."""
    bias: Floats = field(repr=False)
    """[class]."""


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    """Everything that one run of the model says about one case."""

    case_id: str
    answers: tuple[Mapping[str, Answer], ...] = field(repr=False)
    """For each report, each task's answer. The last report's are the case's."""
    text_warnings: tuple[str, ...] = field(repr=False)
    """For each report, why its text may mislead the model, or an empty string."""
    logits: Mapping[str, Floats] = field(repr=False)
    """For each task, [report, class]."""
    attention: Floats = field(repr=False)
    """[head, query, key], with 0 in masked cells."""
    values: Floats = field(repr=False)
    """[head, key, size]: what each report offers to each head."""
    scores: Floats = field(repr=False)
    """[head, query, key], before the mask and the softmax."""
    rules: AttentionRules = field(repr=False)
    model: ModelInfo = field(repr=False)
    ntask_logits: Floats | None = field(default=None, repr=False)
    """[report], for FrESCO models with an Ntask head. Above 0 means "abstain"."""
    classifiers: Mapping[str, Classifier] = field(default_factory=dict, repr=False)
    """Shared by all of a model's predictions. With them, a logit can be split without torch."""
    second_opinions: tuple[tuple[SecondOpinion, ...], ...] = field(default=(), repr=False)
    """For each report, on the answers there."""
    tumours: Tumours = field(default=NO_TUMOURS, repr=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.result().warnings

    @property
    def masked(self) -> Bools:
        """[query, key]: the cells that the model could not attend to."""
        count = len(self.answers)
        masked = np.triu(np.full((count, count), self.rules.forward_mask), k=1)
        for cell in self.rules.blocked_cells:
            masked[cell] = True
        return masked

    def probabilities(self, task: str) -> Floats:
        """[report, class]."""
        logits = self.logits[task].astype(np.float64)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities: Floats = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def summary(self) -> CaseSummary:
        return self.result().summary()

    def columns(self) -> Columns:
        """A row for each report and task."""
        rows = [(at, task, each) for at, answers in enumerate(self.answers) for task, each in answers.items()]
        reports, tasks, answers = map(list, zip(*rows, strict=True))
        names = "label", "probability", "flag", "guess", "guess_probability"
        of_answers = {name: [getattr(each, name) for each in answers] for name in names}
        return {"case_id": [self.case_id] * len(rows), "report": reports, "task": tasks, **of_answers}

    @property
    def caption(self) -> str:
        changes = ", ".join(self.rules.changes_from(self.model.rules))
        return f"{self.case_id}, by {self.model.name}" + f"; what if: {changes}" * bool(changes)

    def _repr_html_(self) -> str:
        rows = []
        for task, each in zip(self.model.tasks, self.answers[-1].values(), strict=True):
            answer = Cell(each.flag or task.describe(each.label))
            rows.append([Cell(task.title), answer, number_cell(each.probability or None, "{:.1%}")])
        names = [str(at + 1) for at in range(len(self.answers))]
        weights = np.where(self.masked, np.nan, self.attention.mean(axis=0))
        heatmap = Matrix(
            "Attention, mean of all heads", "", weights, "Report", names, "Attends to", names, ATTENTION_SCALE
        )
        return Table(("Task", "Answer", "Probability"), rows).html(self.caption) + heatmap.html()

    def result(self, report_ids: Sequence[str] = ()) -> CaseResult:
        opinions = [" ".join(map(str, each)) for each in self.second_opinions] or [""] * len(self.answers)
        by_report = report_ids, self.answers, self.text_warnings, opinions
        return CaseResult(self.case_id, *by_report, self._head_statistics(), tumours=self.tumours)

    def _head_statistics(self) -> Floats | None:
        # The first report is left out: under the mask it can only attend to itself.
        rows = self.attention[:, 1:]
        if rows.size == 0:
            return None
        entropy = -(rows * np.log2(np.where(rows > 0, rows, 1))).sum(axis=2)
        own, previous = rows.diagonal(1, axis1=1, axis2=2), rows.diagonal(0, axis1=1, axis2=2)
        habits: Floats = np.stack([entropy, own, previous, rows[:, :, 0]], axis=1).mean(axis=2)
        return habits.astype(np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class WordScores:
    """One number for each word that the model read in one report."""

    spans: Ints = field(repr=False)
    """[word, 2]: half-open code-point offsets into the report's text."""
    scores: Floats = field(repr=False)
    """[word]."""
    unknown: Bools = field(repr=False)
    """[word]: the word is not in the model's vocabulary."""
    unread_from: int | None = None
    """The offset at which the model stopped reading; None if it read everything."""


@dataclass(frozen=True, slots=True)
class Phrase:
    """A run of neighbouring words whose evidence points the same way."""

    report: int
    start: int
    end: int
    score: float


@dataclass(frozen=True, slots=True, eq=False)
class WordEvidence:
    """Signed evidence for one class of one task: positive for it, negative against it."""

    task: str
    label: str
    reports: tuple[WordScores | None, ...] = field(repr=False)
    """For each report of the case; None for those that the mask hides."""
    phrases: tuple[Phrase, ...] = field(repr=False)
    """The strongest, strongest first."""

    @property
    def full_shade(self) -> float:
        """The score at which to shade fully: one for the case, so a report that hardly matters looks it."""
        strongest = (float(np.abs(words.scores).max(initial=0)) for words in self.reports if words)
        # Half, because one word often outweighs the rest. The floor keeps negligible evidence pale.
        return max(max(strongest, default=0) / 2, 0.1)


@dataclass(frozen=True, slots=True)
class RemovalTest:
    """A class's probability before and after some words are deleted."""

    words_removed: int
    before: float
    without_strongest: float
    without_random: float
    """The mean over several seeded draws of as many words."""
