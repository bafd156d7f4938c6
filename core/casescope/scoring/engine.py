"""A model on a device: cases in, frozen predictions out."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Floats, Ints
from casescope.cases import Case, StoredTokens
from casescope.errors import InputError, ModelError
from casescope.limits import MAX_REPORTS_PER_CASE
from casescope.model import Model
from casescope.model_info import PARAMETER_FREE_ALIGNMENTS, AttentionRules
from casescope.oncology.codes import CodeBook
from casescope.oncology.second_opinion import SecondReader, default_reader
from casescope.progress import Progress, no_progress
from casescope.results import Classifier, Prediction
from casescope.scoring.answers import make_answers, text_warnings
from casescope.scoring.device import Device, guarded, to_device
from casescope.scoring.packed import PackedEncoder
from casescope.scoring.packing import starts_of

_REMEMBERED_REPORTS = 2 * MAX_REPORTS_PER_CASE
_REPORTS_BETWEEN_CHECKS = 32
# Even an empty report costs a row in the case layer.
_MIN_WORDS_CHARGED = 32


class Encoded(NamedTuple):
    ids: Sequence[Ints] | None
    """Each report's word ids, unread ones included. None when the input held embeddings."""
    embeddings: Tensor
    """[report, size]."""


class Engine:
    """Use it from one thread at a time."""

    def __init__(self, model: Model, device: Device, codes: CodeBook | None = None) -> None:
        self.info, self.device = model.info, device
        self.use_codes(codes)
        self.torch_device = torch.device(device.name)
        self._classifiers = _classifiers(model)
        self._remembered: OrderedDict[tuple[str, StoredTokens | None], tuple[Ints, Tensor]] = OrderedDict()
        with guarded(self.torch_device):
            # The caller's copy stays on the CPU, where it is still of use after a GPU fault.
            self.model = model if self.torch_device.type == "cpu" else deepcopy(model)
            self.model.context.to(self.torch_device)
            encoder = self.model.encoder
            self._packed = None if encoder is None else PackedEncoder(encoder.net.to(self.torch_device))

    def use_codes(self, codes: CodeBook | None) -> None:
        """Second opinions also go by the names in these lists."""
        self.codes = codes or CodeBook()
        self._second_reader = SecondReader(codes) if self.codes.terms else default_reader()

    def predict(
        self, case: Case, rules: AttentionRules | None = None, progress: Progress = no_progress
    ) -> Prediction:
        with guarded(self.torch_device):
            return self._predict([case], self.encode(case, progress), self.checked(rules))[0]

    def predict_batches(self, cases: Iterable[Case]) -> Iterator[list[Prediction]]:
        """In the order of `cases`."""
        batch: list[Case] = []
        ids: list[Ints] = []
        words = 0
        for case in cases:
            if _holds_embeddings(case):
                if batch:
                    yield self._predict_tokenized(batch, ids)
                    batch, ids, words = [], [], 0
                yield [self.predict(case)]
                continue
            tokenizer = self.model.text_encoder().tokenizer
            batch.append(case)
            for report in case.reports:
                ids.append(tokenizer.ids(report))
                words += max(len(ids[-1]), _MIN_WORDS_CHARGED)
            if words >= self._packed_encoder().batch_words:
                yield self._predict_tokenized(batch, ids)
                batch, ids, words = [], [], 0
        if batch:
            yield self._predict_tokenized(batch, ids)

    def encode(self, case: Case, progress: Progress = no_progress) -> Encoded:
        """Recent reports are remembered, so a what-if or an added report encodes only what changed."""
        if _holds_embeddings(case):
            return Encoded(None, self._given_embeddings(case))
        tokenizer = self.model.text_encoder().tokenizer
        keys = [(report.text, report.tokens) for report in case.reports]
        new = [report for report, key in zip(case.reports, keys, strict=True) if key not in self._remembered]
        for start in range(0, len(new), _REPORTS_BETWEEN_CHECKS):
            progress(start, len(new))
            reports = new[start : start + _REPORTS_BETWEEN_CHECKS]
            ids = [tokenizer.ids(report) for report in reports]
            for report, report_ids, embedding in zip(reports, ids, self.embed(ids), strict=True):
                self._remembered[report.text, report.tokens] = report_ids, embedding.clone()
        for key in keys:
            self._remembered.move_to_end(key)
        while len(self._remembered) > _REMEMBERED_REPORTS:
            self._remembered.popitem(last=False)
        all_ids, embeddings = zip(*(self._remembered[key] for key in keys), strict=True)
        return Encoded(all_ids, torch.stack(embeddings))

    def embed(self, reports: Sequence[Ints]) -> Tensor:
        return self._packed_encoder()(reports)

    def case_logits(self, embeddings: Tensor, task: str, rules: AttentionRules | None = None) -> Tensor:
        """[case, report, size] of equally long cases -> one task's [case, report, class]."""
        counts = torch.full(embeddings.shape[:1], embeddings.shape[1], device=embeddings.device)
        logits = self.model.context.attend(embeddings, counts, self.checked(rules)).logits
        return logits[self.info.tasks.index(self.info.task(task))]

    def checked(self, rules: AttentionRules | None) -> AttentionRules:
        rules = rules or self.info.rules
        if rules.alignment not in (self.info.alignment, *PARAMETER_FREE_ALIGNMENTS):
            raise ModelError(
                f"The {rules.alignment} alignment needs weights that this model was not trained with."
            )
        if not rules.muted_heads <= set(range(self.info.heads)):
            raise ModelError(f"The model's heads are numbered 0 to {self.info.heads - 1}.")
        return rules

    def _packed_encoder(self) -> PackedEncoder:
        if self._packed is None:
            raise ModelError(f"{self.info.name} has no report encoder.")
        return self._packed

    def _given_embeddings(self, case: Case) -> Tensor:
        size = self.model.context.q.in_features
        embeddings = [report.embedding for report in case.reports if report.embedding is not None]
        if len(embeddings) < len(case.reports):
            raise InputError(f"Case {case.id} mixes embeddings and text. A case holds one or the other.")
        if any(embedding.shape != (size,) for embedding in embeddings):
            raise InputError(
                f"The embeddings have size {embeddings[0].size}, but this model takes size {size}."
            )
        return to_device(np.stack(embeddings).astype(np.float32), self.torch_device)

    def _predict_tokenized(self, cases: list[Case], ids: list[Ints]) -> list[Prediction]:
        with guarded(self.torch_device):
            try:
                return self._predict(cases, Encoded(ids, self.embed(ids)), self.info.rules)
            except torch.OutOfMemoryError:
                if len(cases) == 1:
                    raise
        half = len(cases) // 2
        cut = sum(len(case.reports) for case in cases[:half])
        first = self._predict_tokenized(cases[:half], ids[:cut])
        return first + self._predict_tokenized(cases[half:], ids[cut:])

    @torch.no_grad()
    def _predict(self, cases: Sequence[Case], encoded: Encoded, rules: AttentionRules) -> list[Prediction]:
        counts = np.array([len(case.reports) for case in cases])
        starts = starts_of(counts)
        tasks, encoder = self.info.tasks, self.model.encoder
        logits, attention, values = self._attend(encoded.embeddings, counts, rules)
        alone = [] if encoder is None else _to_numpy(encoder.net.classify(encoded.embeddings))
        no_ground = logits.pop() if self.model.has_ground_head else None
        ntask = logits.pop()[:, 0] if self.model.has_ntask else None
        answers = make_answers(tasks, logits, alone, ntask, no_ground)
        predictions = []
        for number, (case, start) in enumerate(zip(cases, starts.tolist(), strict=True)):
            rows = slice(start, start + len(case.reports))
            warnings = text_warnings(encoder, encoded.ids[rows]) if encoder and encoded.ids else None
            predictions.append(
                Prediction(
                    case.id,
                    tuple(answers[rows]),
                    warnings or ("",) * len(case.reports),
                    {task.name: task_logits[rows] for task, task_logits in zip(tasks, logits, strict=True)},
                    attention[number],
                    values[number],
                    rules.forward_mask,
                    None if ntask is None else ntask[rows],
                    self._classifiers,
                    self._second_reader.opinions(case.reports, answers[rows]),
                )
            )
        return predictions

    def _attend(
        self, embeddings: Tensor, counts: Ints, rules: AttentionRules
    ) -> tuple[list[Floats], dict[int, Floats], dict[int, Floats]]:
        """Each head's [report, class] over all the reports, and each case's attention and values."""
        # Cases of one length go together, so nothing is padded.
        groups = [np.flatnonzero(counts == count) for count in np.unique(counts)]
        rows = [starts_of(counts)[group][:, None] + np.arange(counts[group[0]]) for group in groups]
        device = self.torch_device
        outputs = [
            self.model.context.attend(
                embeddings[to_device(group_rows, device)], to_device(counts[group], device), rules
            )
            for group, group_rows in zip(groups, rows, strict=True)
        ]
        order = np.argsort(np.concatenate([group_rows.ravel() for group_rows in rows]))
        heads = zip(*(output.logits for output in outputs), strict=True)
        joined = _to_numpy([torch.cat([part.flatten(0, 1) for part in head]) for head in heads])
        attention: dict[int, Floats] = {}
        values: dict[int, Floats] = {}
        for group, output in zip(groups, outputs, strict=True):
            attention.update(zip(group.tolist(), _read_only(output.attention.cpu().numpy()), strict=True))
            values.update(zip(group.tolist(), _read_only(output.values.cpu().numpy()), strict=True))
        return [_read_only(head[order]) for head in joined], attention, values


def _holds_embeddings(case: Case) -> bool:
    return any(report.embedding is not None for report in case.reports)


def _to_numpy(tensors: Sequence[Tensor]) -> list[Floats]:
    """[row, any] each, in one copy from the device."""
    joined = torch.cat(list(tensors), dim=1).cpu().numpy()
    if not np.isfinite(joined).all():
        raise ModelError(
            "The model's results are not finite numbers. Its weights or the input are far too large."
        )
    return np.split(joined, np.cumsum([tensor.shape[1] for tensor in tensors])[:-1], axis=1)


def _read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def _classifiers(model: Model) -> dict[str, Classifier]:
    return {
        task.name: Classifier(
            task,
            _read_only(
                layer.get_parameter("weight").numpy().reshape(len(task.labels), model.context.heads, -1)
            ),
            _read_only(layer.get_parameter("bias").numpy()),
        )
        for task, layer in zip(model.tasks, model.context.classify_layers, strict=False)
    }
