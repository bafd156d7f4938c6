"""Signed evidence in the words: gradient x input, through the case layer and the encoder.

docs/explanations.md compares it with integrated gradients, attention and chance.
"""

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Floats, Ints
from casescope.cases import Case, Report
from casescope.errors import InputError, ModelError
from casescope.explain.phrases import strongest_phrases
from casescope.explain.question import Question
from casescope.model import TextEncoder
from casescope.nets.hisan import Hisan
from casescope.progress import Progress, no_progress
from casescope.results import WordEvidence, WordScores
from casescope.scoring.device import guarded, to_device
from casescope.scoring.engine import Encoded, Engine
from casescope.scoring.packing import pad

_REPORTS_AROUND_A_FOCUS = 12
# torch keeps a compiled convolution for each length that it meets, so memory grows unless lengths are few.
_LENGTH_STEP = 64


def word_evidence(
    engine: Engine, case: Case, question: Question, focus: int | None = None, progress: Progress = no_progress
) -> WordEvidence:
    """With a `focus`, a long case is explained only in that report and in those that weigh the most."""
    encoder = engine.model.text_encoder()
    with guarded(engine.torch_device), torch.enable_grad():
        encoded, query = visible_reports(engine, case, question, progress)
        embeddings = encoded.embeddings.requires_grad_()
        logits = engine.case_logits(embeddings[None], question.task, question.rules)[0, query]
        task = engine.info.task(question.task)
        chosen = int(logits.argmax()) if question.label is None else task.index(question.label)
        rival = None if question.against is None else task.index(question.against)
        (pull,) = torch.autograd.grad(log_odds(logits, chosen, rival), embeddings)

        weights = (pull * embeddings.detach()).abs().sum(dim=1)
        order: list[int] = weights.argsort(descending=True).tolist()
        if focus is not None:
            order = sorted(order, key=lambda index: index != focus)[:_REPORTS_AROUND_A_FOCUS]
        reports: list[WordScores | None] = [None] * len(case.reports)
        for done, index in enumerate(order):
            progress(done, len(order))
            ids, spans = encoder.tokenizer.ids_and_spans(case.reports[index])
            reports[index] = _word_scores(
                encoder, ids, spans, _gradient_times_input(encoder, ids, pull[index])
            )
    return WordEvidence(task.name, task.labels[chosen], tuple(reports), strongest_phrases(reports))


def visible_reports(
    engine: Engine, case: Case, question: Question, progress: Progress = no_progress
) -> tuple[Encoded, int]:
    """The reports that the question's report can attend to, and that report's position from 0."""
    count = len(case.reports)
    if not -count <= question.report < count:
        raise InputError(
            f"Case {case.id} has {count} report(s), counted from 0, so there is no {question.report}."
        )
    ids, embeddings = engine.encode(case, progress)
    if ids is None:
        raise InputError(f"Case {case.id} holds report embeddings, so it has no words to explain.")
    query = question.report % count
    seen = query + 1 if engine.checked(question.rules).forward_mask else count
    return Encoded(ids[:seen], embeddings[:seen]), query


def log_odds(logits: Tensor, chosen: int, rival: int | None = None) -> Tensor:
    """Of one class against a rival, or against the rest. Unlike a probability, it does not saturate."""
    if rival is not None:
        return logits[..., chosen] - logits[..., rival]
    others = torch.cat([logits[..., :chosen], logits[..., chosen + 1 :]], dim=-1)
    return logits[..., chosen] - others.logsumexp(dim=-1)


def word_attention(engine: Engine, report: Report, whole_lines: bool = False) -> WordScores:
    """HiSAN's own attention, averaged over its heads: each word's share of the report, or its line's."""
    encoder = engine.model.text_encoder()
    net = encoder.net
    if not isinstance(net, Hisan):
        raise ModelError("Only a HiSAN encoder attends to words. This model's is a CNN.")
    ids, spans = encoder.tokenizer.ids_and_spans(report)
    with guarded(engine.torch_device):
        read = to_device(pad([ids[: net.max_words]]), engine.torch_device)
        # A position counts through the pooling of every position that attends to it.
        in_line, of_line = (
            torch.einsum("...hq,...hqk->...hk", level.pooling, level.self_attention).mean(dim=-2)[0]
            for level in net.levels(net.embedding(read), read != 0)
        )
        shares = of_line[:, None] * (torch.ones_like(in_line) if whole_lines else in_line)
        return _word_scores(encoder, ids, spans, shares.flatten().cpu().numpy())


def _gradient_times_input(encoder: TextEncoder, ids: Ints, pull: Tensor) -> Floats:
    limit = encoder.net.max_words
    padded = np.zeros((1, min(limit, (len(ids) // _LENGTH_STEP + 1) * _LENGTH_STEP)), dtype=np.int64)
    padded[0, : len(ids)] = ids[:limit]
    read = to_device(padded, pull.device)
    vectors = encoder.net.embedding(read).requires_grad_()
    (gradient,) = torch.autograd.grad(encoder.net.encode(vectors, read != 0)[0] @ pull, vectors)
    scores: Floats = (gradient * vectors.detach()).sum(dim=2)[0].cpu().numpy()
    return scores


def _word_scores(encoder: TextEncoder, ids: Ints, spans: Ints, scores: Floats) -> WordScores:
    read = min(len(ids), encoder.net.max_words)
    unread_from = int(np.max(spans[:read, 1])) if len(ids) > read else None
    return WordScores(spans[:read], scores[:read], ids[:read] == encoder.tokenizer.unknown_id, unread_from)
