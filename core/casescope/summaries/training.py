"""Fitting a summarizer to reports and their summaries."""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from sys import intern
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Ints
from casescope.cases import Cohort
from casescope.checkpoints.container import round_to_half
from casescope.devices.choosing import choose_device
from casescope.devices.faults import BatchLimit, guarded, slices
from casescope.devices.transfer import to_device
from casescope.encoders.packing import pad
from casescope.errors import InputError
from casescope.progress import Progress, no_progress
from casescope.summaries.network import SummarizerNet
from casescope.summaries.results import SummarizerCard
from casescope.summaries.settings import BOUNDARY, SummarizerSettings, SummaryTraining
from casescope.summaries.summarizer import REPORT_SPLITTERS, SPLITTER, Summarizer
from casescope.text.identifiers import private_words, without
from casescope.text.vocabulary import Vocabulary

_HELD_OUT_SHARE = 0.1
_BATCHES_SORTED_TOGETHER = 20
_ALIGNMENT_WEIGHTS = ("encoder.context.weight", "encoder.query.weight")
_ALIGNMENT_PACE = 0.05


@dataclass(frozen=True, slots=True)
class Pair:
    text: str = field(repr=False)
    summary: str = field(repr=False)
    private: frozenset[str] = field(default=frozenset(), repr=False)
    """The words of its names and ids, which enter no vocabulary."""


@dataclass(frozen=True)
class TrainingData:
    name: str
    train: tuple[Pair, ...] = field(repr=False)
    validation: tuple[Pair, ...] = field(repr=False)
    skipped: int = 0
    """The reports that lack either text or a summary."""

    @classmethod
    def from_cohort(cls, cohort: Cohort, column: str, seed: int = 0) -> "TrainingData":
        """Follow the cohort's splits and leave `test` alone. With no `val`, hold out one case in ten."""
        train: list[list[Pair]] = []
        validation: list[list[Pair]] = []
        skipped = 0
        for case in (case for case in cohort if case.split != "test"):
            private = private_words([case])
            pairs = [Pair(report.text, report.labels.get(column, ""), private) for report in case.reports]
            usable = [pair for pair in pairs if pair.text.strip() and SPLITTER.words(pair.summary)]
            skipped += len(pairs) - len(usable)
            if usable:
                (validation if case.split == "val" else train).append(usable)
        if not train:
            raise InputError(
                f"{cohort.name} has no training report with both text and a summary in the column "
                f"{column!r}. Name the column that holds the summaries."
            )
        if not validation:
            shuffled = [train[index] for index in np.random.default_rng(seed).permutation(len(train))]
            held_out = int(len(train) * _HELD_OUT_SHARE)
            validation, train = shuffled[:held_out], shuffled[held_out:]
        return cls(cohort.name, tuple(chain(*train)), tuple(chain(*validation)), skipped)

    def summaries_longer_than(self, words: int) -> int:
        return sum(len(SPLITTER.words(pair.summary)) > words for pair in (*self.train, *self.validation))


class _Example(NamedTuple):
    report: Ints
    steps: Ints
    """The summary's words, then its ending."""


def train_summarizer(
    data: TrainingData,
    settings: SummarizerSettings,
    training: SummaryTraining,
    *,
    note: str = "",
    device: str = "auto",
    progress: Progress = no_progress,
) -> Summarizer:
    """Keep the epoch with the lowest validation perplexity, or the last if nothing is held out."""
    target = torch.device(choose_device(device).name)
    reports, lines, examples = _examples(data, settings, training)
    train, validation = examples[: len(data.train)], examples[len(data.train) :]
    gpus = [] if target.type == "cpu" else [target]
    with torch.random.fork_rng(gpus, device_type=target.type if gpus else "cuda"), guarded(target):
        torch.manual_seed(training.seed)
        net = SummarizerNet(settings, len(reports), len(lines), training.dropout).to(target)
        best, best_weights = math.inf, None
        for _ in _epochs(net, train, training, reports.unknown_id, progress):
            if validation and (perplexity := _perplexity(net, validation, training.batch)) < best:
                best, best_weights = perplexity, deepcopy(net.state_dict())
        if best_weights is not None:
            net.load_state_dict(best_weights)
        round_to_half(net.eval())
        if not all(parameter.isfinite().all() for parameter in net.parameters()):
            raise InputError("The summarizer's training diverged. Lower the learning rate.")
        final = _perplexity(net, validation, training.batch) if validation else None
    card = SummarizerCard(note, data.name, len(train), len(validation), final, training.epochs, training.seed)
    return Summarizer(net, reports, lines, card)


def _examples(
    data: TrainingData, settings: SummarizerSettings, training: SummaryTraining
) -> tuple[Vocabulary, Vocabulary, list[_Example]]:
    """The vocabularies of reports and of lines, and the training then the validation pairs in their ids."""
    pairs, read = (*data.train, *data.validation), REPORT_SPLITTERS[settings.reads].words
    texts = [list(map(intern, read(pair.text)[: settings.report_words])) for pair in pairs]
    summaries = [SPLITTER.words(pair.summary) for pair in pairs]
    # The splitter's placeholders, such as <number>, stay unknown here, so that no draft holds one.
    writable = ([word for word in words if word[:1] != "<"] for words in summaries)
    vocabularies = []
    for kind, documents in (("reports", texts), ("summaries", writable)):
        public = (without(pair.private, words) for pair, words in zip(data.train, documents, strict=False))
        vocabularies.append(Vocabulary.from_documents(public, training.min_count, training.vocabulary))
        if len(vocabularies[-1]) <= 2:
            raise InputError(
                f"No word occurs in {training.min_count} of the training {kind} of {data.name}. "
                "Add more examples, or lower the minimum count."
            )
    reports, lines = vocabularies
    steps = (np.append(lines.ids(words[: settings.line_words]), BOUNDARY) for words in summaries)
    return reports, lines, list(map(_Example, map(reports.ids, texts), steps))


def _epochs(
    net: SummarizerNet,
    examples: Sequence[_Example],
    training: SummaryTraining,
    unknown_id: int,
    progress: Progress,
) -> Iterator[int]:
    """Train, and yield each epoch's number as it ends."""
    random = np.random.default_rng(training.seed)
    total = training.epochs * math.ceil(len(examples) / training.batch)
    optimizer, at_once = _optimizer(net, training), BatchLimit(training.batch)
    # A tenth of the steps to warm up, then a straight line down to zero.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1) / total, 1 - step / total)
    )
    for epoch in range(1, training.epochs + 1):
        net.train()
        for batch in _shuffled_batches(examples, training.batch, random):
            ids = pad([example.report for example in batch])
            ids[(random.random(ids.shape) < training.word_dropout) & (ids != 0)] = unknown_id
            at_once.run(partial(_find_gradients, net, ids, batch))
            torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            progress(schedule.last_epoch, total)
        yield epoch


def _find_gradients(net: SummarizerNet, ids: Ints, batch: Sequence[_Example], at_once: int) -> None:
    net.zero_grad()
    steps = sum(len(example.steps) for example in batch)
    for part in slices(len(batch), at_once):
        torch.autograd.backward(_losses(net, ids[part], batch[part]).sum() / steps)


def _optimizer(net: SummarizerNet, training: SummaryTraining) -> torch.optim.Optimizer:
    # At the full rate, attention settles on single words before their vectors mean anything.
    parameters = dict(net.named_parameters())
    slow = [parameters.pop(name) for name in _ALIGNMENT_WEIGHTS if name in parameters]
    groups = [
        {"params": list(parameters.values()), "lr": training.learning_rate},
        {"params": slow, "lr": training.learning_rate * _ALIGNMENT_PACE},
    ]
    return torch.optim.AdamW(groups, weight_decay=training.weight_decay, fused=True)


def _shuffled_batches(
    examples: Sequence[_Example], size: int, random: np.random.Generator
) -> list[list[_Example]]:
    """Batches of reports that are about as long as each other, so that little of the work is padding."""
    shuffled = [examples[index] for index in random.permutation(len(examples))]
    batches = [
        batch
        for group in _chunks(shuffled, size * _BATCHES_SORTED_TOGETHER)
        for batch in _chunks(sorted(group, key=lambda example: len(example.report)), size)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def _chunks(examples: Sequence[_Example], size: int) -> list[list[_Example]]:
    return [list(examples[part]) for part in slices(len(examples), size)]


def _losses(net: SummarizerNet, ids: Ints, batch: Sequence[_Example]) -> Tensor:
    """The negative log-likelihood of every real step in the batch."""
    device = net.hidden.weight.device
    steps = to_device(pad([example.steps for example in batch]), device)
    real = to_device(pad([np.ones_like(example.steps) for example in batch]) > 0, device)
    logits, _ = net(net.read(to_device(ids, device)), net.contexts(steps))
    return torch.nn.functional.cross_entropy(logits[real], steps[real], reduction="none")


def _perplexity(net: SummarizerNet, examples: Sequence[_Example], size: int) -> float:
    net.eval()
    with torch.no_grad():
        losses = BatchLimit(size).run(
            lambda at_once: [
                _losses(net, pad([example.report for example in batch]), batch)
                for batch in _chunks(examples, at_once)
            ]
        )
    return float(torch.cat(losses).mean().exp())
