"""A model on a device: cases in, frozen predictions out."""

from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence, Sized
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Floats, Ints
from casescope.cases import Case, Report, fingerprint
from casescope.devices.choosing import Device
from casescope.devices.faults import guarded, is_out_of_memory
from casescope.devices.transfer import Download, to_device
from casescope.encoders.outside import GivenEmbeddings
from casescope.encoders.packing import starts_of
from casescope.encoders.protocol import Encoder, placed
from casescope.errors import InputError, ModelError
from casescope.limits import MAX_REPORTS_PER_CASE
from casescope.model import Model
from casescope.model_info import PARAMETER_FREE_ALIGNMENTS, SUBSITE_TASK, AttentionRules
from casescope.nets.projection import with_projections
from casescope.oncology.tumours import FINDING_TASKS
from casescope.progress import Progress, no_progress
from casescope.results import Answers, Classifier, Prediction
from casescope.scoring.answers import make_answers, unread_warnings, withheld
from casescope.scoring.kept import KeptProjections
from casescope.text.passages import Passage

_OF_A_PART = (*FINDING_TASKS, SUBSITE_TASK)
_REMEMBERED_REPORTS = 2 * MAX_REPORTS_PER_CASE
_REPORTS_BETWEEN_CHECKS = 32
# Findings and facts must find the analyses of two batches still remembered.
_ANALYSED_AT_ONCE = MAX_REPORTS_PER_CASE * 2 // 5
# Even an empty report costs a row in the case layer.
_MIN_LENGTH_CHARGED = 32


class Encoded(NamedTuple):
    encoder: Encoder[Any]
    readings: Sequence[Sized]
    """What that encoder made of each report."""
    embeddings: Tensor
    """[report, size]."""


class _Started(NamedTuple):
    """A batch that the device may still be computing."""

    cases: Sequence[Case]
    encoded: Encoded
    rules: AttentionRules
    order: Ints
    """Of the cases in `maps`."""
    widths: list[int]
    """Of the heads in `logits`: each classifier in context, then isolated; then the encoder's own."""
    logits: Download
    """[report, class of any head]."""
    maps: Download
    """For each length of case, the attention, the values and the scores."""
    projected: Download | None


class Engine:
    """Use it from one thread at a time."""

    def __init__(self, model: Model, device: Device) -> None:
        self.model, self.info, self.device = model, model.info, device
        self.torch_device = torch.device(device.name)
        self.batches_ahead = int(self.torch_device.type == "cuda")
        """How many the device is given to compute while this thread builds answers and reads the next."""
        self.coded_parts: dict[Passage, Answers] = {}
        """Those of the latest cases, which `by_part` keeps here for the next question about them."""
        self._classifiers = _classifiers(model)
        self._remembered: OrderedDict[Hashable, tuple[Sized, Tensor]] = OrderedDict()
        self._kept: KeptProjections | None = None
        self._given = GivenEmbeddings(model.encoder.size, self.torch_device)
        with guarded(self.torch_device):
            self.context = with_projections(placed(model.context, self.torch_device))
            self.encoder = model.encoder.on(self.torch_device)

    @property
    def batch_length(self) -> int:
        return self._batch_length(self.encoder)

    def predict(
        self, case: Case, rules: AttentionRules | None = None, progress: Progress = no_progress
    ) -> Prediction:
        with guarded(self.torch_device):
            encoded = self.encode(case, progress)
            return self._finish(self._start([case], encoded, self.checked(rules, case)))[0]

    def predict_batches(self, cases: Iterable[Case]) -> Iterator[list[Prediction]]:
        """In the order of `cases`."""
        started: deque[_Started] = deque()
        for batch in self._read_batches(cases):
            started += self._start_read(*batch)
            while len(started) > self.batches_ahead:
                yield self._finish(started.popleft())
        yield from map(self._finish, started)

    def keep_projections(self) -> KeptProjections:
        """From now on, of the cases that go through `predict_batches` or `project_cases`."""
        self._kept = self._kept or KeptProjections()
        return self._kept

    def project_cases(self, cases: Iterable[Case]) -> list[Floats]:
        """Each case's queries, keys and values, as [report, 3, head, size]."""
        found = []
        for encoder, batch, readings in self._read_batches(cases):
            with guarded(self.torch_device):
                found += self._keep(batch, Download([self._project(encoder.embed(readings))]))
        return found

    def encode(self, case: Case, progress: Progress = no_progress) -> Encoded:
        """Recent texts are remembered, so a what-if or an added report encodes only what changed."""
        encoder = self._encoder_for(case)
        if encoder is self._given:
            given = [encoder.read(report) for report in case.reports]
            return Encoded(encoder, given, encoder.embed(given))
        keys = list(map(_what_is_read, case.reports))
        new = [report for report, key in zip(case.reports, keys, strict=True) if key not in self._remembered]
        for start in range(0, len(new), _REPORTS_BETWEEN_CHECKS):
            progress(start, len(new))
            reports = new[start : start + _REPORTS_BETWEEN_CHECKS]
            read = [encoder.read(report) for report in reports]
            for report, reading, embedding in zip(reports, read, encoder.embed(read), strict=True):
                self._remembered[_what_is_read(report)] = reading, embedding.clone()
        for key in keys:
            self._remembered.move_to_end(key)
        while len(self._remembered) > _REMEMBERED_REPORTS:
            self._remembered.popitem(last=False)
        readings, embeddings = zip(*(self._remembered[key] for key in keys), strict=True)
        return Encoded(encoder, readings, torch.stack(embeddings))

    @torch.no_grad()
    def code_alone(self, texts: Sequence[list[str]]) -> list[Answers]:
        """Each list of words as a case of its own. Only for a model that `reads_by_part`."""
        tasks = [(at, task) for at, task in enumerate(self.info.tasks) if task.name in _OF_A_PART]
        heads = [at for at, _ in tasks] + [-1] * self.model.has_ground_head
        with guarded(self.torch_device):
            embeddings = self.encoder.embed(list(map(self.encoder.read_words, texts)))
            logits = Download(self.context.logits_alone(embeddings, heads)).arrays()
        no_ground = self._no_ground(logits.pop()) if self.model.has_ground_head else {}
        return make_answers([task for _, task in tasks], logits, no_ground=no_ground, by_rules=True)

    def logits_at(
        self, seen: Tensor, query: int, case: Case, task: str, rules: AttentionRules | None
    ) -> Tensor:
        """[case, report, size] of what report `query` can see -> one task's [case, class] there."""
        number = self.info.tasks.index(self.info.task(task))
        return self.context.logits_at(seen, query, len(case.reports), number, self.checked(rules, case))

    def checked(self, rules: AttentionRules | None, case: Case | None = None) -> AttentionRules:
        """In a cohort, a cell is blocked in those cases that have it."""
        rules = (rules or self.info.rules).over(self.info.rules)
        count = len(case.reports) if case else 0
        if case and any(not -count <= at < count for at in chain(*rules.blocked_cells)):
            raise InputError(f"A blocked cell lies outside the {count} reports of case {case.id}.")
        if rules.alignment not in (self.info.alignment, *PARAMETER_FREE_ALIGNMENTS):
            raise ModelError(
                f"The {rules.alignment} alignment needs weights that this model was not trained with."
            )
        if not rules.changed_heads <= set(range(self.info.heads)):
            raise ModelError(f"The model's heads are numbered 0 to {self.info.heads - 1}.")
        return rules

    def _read_batches(self, cases: Iterable[Case]) -> Iterator[tuple[Encoder[Any], list[Case], list[Sized]]]:
        for encoder, run in groupby(cases, self._encoder_for):
            batch: list[Case] = []
            readings: list[Sized] = []
            length, limit = 0, self._batch_length(encoder)
            for case in run:
                batch.append(case)
                readings += map(encoder.read, case.reports)
                length += sum(max(len(each), _MIN_LENGTH_CHARGED) for each in readings[-len(case.reports) :])
                if length >= limit or (self.info.reads_by_part and len(readings) >= _ANALYSED_AT_ONCE):
                    yield encoder, batch, readings
                    batch, readings, length, limit = [], [], 0, self._batch_length(encoder)
            if batch:
                yield encoder, batch, readings

    def _no_ground(self, logits: Floats) -> dict[str, Floats]:
        names = (task.name for task in self.info.tasks if task.no_ground_flag)
        return dict(zip(names, logits.T, strict=True))

    def _project(self, embeddings: Tensor) -> Tensor:
        """[report, size] -> [report, 3, head, size per head]."""
        return torch.cat(self.context.project(embeddings[None])).permute(2, 0, 1, 3).contiguous()

    def _keep(self, cases: Sequence[Case], projected: Download) -> list[Floats]:
        by_case = np.split(_finite(projected), np.cumsum([len(case.reports) for case in cases])[:-1])
        if self._kept is not None:
            for case, each in zip(cases, by_case, strict=True):
                self._kept.add(fingerprint(case.reports), each)
        return by_case

    def _encoder_for(self, case: Case) -> Encoder[Any]:
        if self.info.reads_text_of(case):
            return self.encoder
        if len({report.embedding is None for report in case.reports}) > 1:
            raise InputError(f"Only some reports of case {case.id} have an embedding. Give all of them one.")
        return self._given

    def _batch_length(self, encoder: Encoder[Any]) -> int:
        with guarded(self.torch_device):
            return encoder.batch_length

    def _start_read(self, encoder: Encoder[Any], cases: list[Case], readings: list[Sized]) -> list[_Started]:
        """In halves, if memory runs out."""
        with guarded(self.torch_device):
            try:
                encoded = Encoded(encoder, readings, encoder.embed(readings))
                return [self._start(cases, encoded, self.info.rules, keeps=self._kept is not None)]
            except RuntimeError as error:
                if len(cases) == 1 or not is_out_of_memory(error):
                    raise
        half = len(cases) // 2
        cut = sum(len(case.reports) for case in cases[:half])
        first = self._start_read(encoder, cases[:half], readings[:cut])
        return first + self._start_read(encoder, cases[half:], readings[cut:])

    @torch.no_grad()
    def _start(
        self, cases: Sequence[Case], encoded: Encoded, rules: AttentionRules, keeps: bool = False
    ) -> _Started:
        """Queue all of a batch's work on the device. Nothing here waits for it."""
        counts = np.array([len(case.reports) for case in cases])
        # Cases of one length go together, so nothing is padded.
        groups = [np.flatnonzero(counts == count) for count in np.unique(counts)]
        rows = [starts_of(counts)[group][:, None] + np.arange(counts[group[0]]) for group in groups]
        device, projected = self.torch_device, self._project(encoded.embeddings)
        by_group, maps = [], []
        for group_rows in rows:
            parts = [part.transpose(1, 2) for part in projected[to_device(group_rows, device)].unbind(dim=2)]
            real = torch.ones(group_rows.shape, dtype=torch.bool, device=device)
            found = self.context.attend_projected(parts, real, rules)
            maps += [found.attention, found.values, self.context.score(parts[0], parts[1], rules)]
            # A report that is a case by itself is isolated already.
            isolated = (
                self.context.isolated_logits(found.values, rules) if real.shape[1] > 1 else found.logits
            )
            by_group.append(found.logits + isolated)
        order = to_device(np.argsort(np.concatenate([group_rows.ravel() for group_rows in rows])), device)
        in_cases = torch.cat([torch.cat(logits, dim=2).flatten(0, 1) for logits in by_group])[order]
        alone = self.encoder.alone_logits(encoded.embeddings)
        widths = [head.shape[-1] for head in (*by_group[0], *alone)]
        downloads = Download([torch.cat([in_cases, *alone], dim=1)]), Download(maps)
        kept = Download([projected]) if keeps else None
        return _Started(cases, encoded, rules, np.concatenate(groups), widths, *downloads, kept)

    def _finish(self, started: _Started) -> list[Prediction]:
        with guarded(self.torch_device):
            joined, maps = _finite(started.logits), list(map(_read_only, started.maps.arrays()))
            if started.projected is not None:
                self._keep(started.cases, started.projected)
        encoder, readings, _ = started.encoded
        tasks, count = self.info.tasks, len(self.context.classify_layers)
        heads = np.split(joined, np.cumsum(started.widths)[:-1], axis=1)
        # Copies, so that a prediction does not hold on to the other heads.
        logits = [_read_only(head.copy()) for head in heads[:count]]
        isolated, alone = heads[count : 2 * count], heads[2 * count :]
        no_ground = self._no_ground(logits.pop()) if self.model.has_ground_head else {}
        ntask = logits.pop()[:, 0] if self.model.has_ntask else None
        answers = make_answers(tasks, logits, alone, ntask, no_ground, isolated, self.info.reads_by_part)
        in_order = zip(*(chain.from_iterable(maps[part::3]) for part in range(3)), strict=True)
        maps_of: dict[int, tuple[Floats, Floats, Floats]] = dict(zip(started.order, in_order, strict=True))
        predictions, start = [], 0
        for number, case in enumerate(started.cases):
            rows = slice(start, start := start + len(case.reports))
            warnings = unread_warnings(case.reports, encoder.warnings(case.reports, readings[rows]))
            predictions.append(
                Prediction(
                    case.id,
                    withheld(answers[rows], warnings, bool(started.rules.forward_mask)),
                    warnings,
                    {task.name: task_logits[rows] for task, task_logits in zip(tasks, logits, strict=True)},
                    *maps_of[number],
                    started.rules,
                    self.info,
                    None if ntask is None else ntask[rows],
                    self._classifiers,
                )
            )
        return predictions


def _what_is_read(report: Report) -> Hashable:
    return report.text, report.tokens, report.origin.columns, report.origin.left_out


def _finite(download: Download) -> Floats:
    (array,) = download.arrays()
    if not np.isfinite(array).all():
        raise ModelError(
            "The model's results are not finite numbers. Its weights or the input are far too large."
        )
    return array


def _read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def _classifiers(model: Model) -> dict[str, Classifier]:
    found = {}
    for task, layer in zip(model.tasks, model.context.classify_layers, strict=False):
        weight, bias = (_read_only(each.numpy()) for each in layer.parameters())
        found[task.name] = Classifier(task, weight.reshape(len(bias), model.context.heads, -1), bias)
    return found
