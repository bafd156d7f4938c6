"""A model with new classifiers, and how it did on cases that it held out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Ints
from casescope.checkpoints.model_file import rebuilt
from casescope.devices.transfer import to_device
from casescope.learning.classifier import FOLDS, adjust
from casescope.learning.lessons import Lessons
from casescope.model import CONTEXT_PREFIX, Model
from casescope.model_info import REPORTABLE_TASK
from casescope.progress import Resumable, at_progress
from casescope.scoring.engine import Engine
from casescope.scoring.reruns import Reruns
from casescope.studies.changes import Change
from casescope.studies.study import Study
from casescope.training.finish import best_temperature, scores_of
from casescope.wording import counted

FEWEST_PATIENTS = 20
# A new code starts as a less likely copy of the class that its cases are taken for.
_HANDICAP = 2.0


@dataclass(frozen=True, eq=False)
class Learned:
    sentences: Sequence[str]
    """What got better and worse, in plain words."""
    changes: Mapping[str, Change] = field(default_factory=dict, repr=False)
    """Of the tasks that have changed, on held-out patients."""
    model: Model | None = field(default=None, repr=False)
    """None if nothing is gained."""


class _Taught(NamedTuple):
    change: Change
    new_codes: Sequence[str]
    weights: Mapping[str, Tensor]
    scores: Mapping[str, Any]


def learn(engine: Engine, lessons: Lessons) -> Resumable[Learned]:
    cases = counted(len(lessons.members), lessons.origin)
    if (patients := len(set(lessons.patients))) < FEWEST_PATIENTS:
        few = (
            f"Too few to learn from: {cases}, of {counted(patients, 'patient')}. It needs {FEWEST_PATIENTS}."
        )
        return Learned([few])
    inputs = np.zeros((len(lessons.members), engine.context.heads * engine.context.head_size), np.float32)

    def keep(positions: Ints, reruns: Reruns) -> None:
        inputs[positions] = reruns.read().outputs.flatten(1).cpu().numpy()

    tasks, taught = engine.info.tasks, dict[int, _Taught]()
    for done, total in Study(engine, lessons.members, lessons.read).walk(keep):
        yield len(tasks) * done, 2 * len(tasks) * total
    for at in range(len(tasks)):
        steps = _teach(engine, at, lessons, to_device(inputs, engine.torch_device))
        if found := (yield from at_progress(steps, len(tasks) + at, 2 * len(tasks))):
            taught[at] = found
    if not taught:
        return Learned(
            [f"From {cases}, no task got clearly better on held-out patients. Nothing is changed."]
        )
    same = ", ".join(task.title for at, task in enumerate(tasks) if at not in taught)
    sentences = [
        f"Learned from {cases}. Each was scored by a version that had not seen its patient.",
        *map(_in_words, taught.values()),
        *[f"Left as they were, for want of labels or of a clear gain: {same}."] * bool(same),
    ]
    changes = {each.change.task.name: each.change for each in taught.values()}
    return Learned(sentences, changes, _new_model(engine.model, taught, sentences, cases))


def _teach(engine: Engine, at: int, lessons: Lessons, inputs: Tensor) -> Resumable[_Taught | None]:
    old, device = engine.info.tasks[at], inputs.device
    task, labels = lessons.with_new_codes(old), np.array(lessons.labels(old), dtype=str)
    weight, bias = (engine.context.classify_layers[at].get_parameter(name) for name in ("weight", "bias"))
    before = (inputs @ weight.T + bias).cpu()
    guesses, new = before.argmax(dim=1).numpy(), [code for code in task.labels if code not in old.labels]
    nearest = {code: np.bincount(guesses[labels == code]).argmax() for code in new}
    copied = torch.tensor([nearest[code] if code in new else old.index(code) for code in task.labels])
    handicap = torch.tensor([_HANDICAP * (code in new) for code in task.labels])
    known = np.flatnonzero(np.isin(labels, task.labels))
    if len(set(patients := np.array(lessons.patients)[known])) < FEWEST_PATIENTS:
        return None
    truth, logits = torch.tensor([task.index(code) for code in labels[known]]), before[:, copied] - handicap
    folds = torch.tensor([sha256(each.encode()).digest()[0] % FOLDS for each in patients])
    cancer = task.index("yes") if task.name == REPORTABLE_TASK and "yes" in task.labels else None
    own = inputs[to_device(known, device)]
    if (
        found := (
            yield from adjust(own, logits[known].to(device), truth.to(device), folds.to(device), cancer)
        )
    ) is None:
        return None
    more_weight, more_bias, held_out = (each.cpu() for each in found)
    temperature, after = best_temperature(held_out, truth), logits.clone()
    after[known] = held_out
    answers = np.array(old.labels)[guesses], np.array(task.labels)[after.argmax(dim=1).numpy()]
    scores = scores_of(held_out / temperature, truth)
    task = replace(task, threshold=scores["threshold"])
    change = Change.of(task, np.arange(len(labels)), [labels, *answers], "", np.zeros(0))
    if len(change.fixed) <= len(change.broken):
        return None
    # The encoder's own classifier gets rows for the new codes too.
    weights = {
        name: tensor.cpu()[copied] - (handicap if name.endswith("bias") else 0)
        for name, tensor in engine.model.weights().items()
        if f"classify_layers.{at}." in name
    }
    for name, more in (("weight", more_weight), ("bias", more_bias)):
        key = f"{CONTEXT_PREFIX}classify_layers.{at}.{name}"
        weights[key] = (weights[key] + more) / temperature
    return _Taught(change, new, weights, scores)


def _in_words(taught: _Taught) -> str:
    change, points = taught.change, taught.change.points
    assert points is not None
    before, after = (change.accuracy(each) for each in (change.wrong_before, change.wrong_after))
    return (
        f"{change.task.title}: from {before:.1%} to {after:.1%} right, of {len(change.labelled):,}. That is "
        f"{points.value:+.1f} points (95% interval {points.low:+.1f} to {points.high:+.1f}): "
        f"{counted(len(change.fixed), 'case')} got better, and {len(change.broken):,} worse."
    ) + f" New codes: {', '.join(taught.new_codes)}." * bool(taught.new_codes)


def _new_model(start: Model, taught: Mapping[int, _Taught], sentences: Sequence[str], cases: str) -> Model:
    tasks = [taught[at].change.task if at in taught else task for at, task in enumerate(start.tasks)]
    weights = {name: tensor for each in taught.values() for name, tensor in each.weights.items()}
    origin = f"It started from {start.name} (digest {start.info.digest[:16]}). "
    card = {
        **start.card,
        "about": " ".join([origin + sentences[0], *sentences[1:], str(start.card.get("about", ""))]).strip(),
        "started_from": start.info.digest,
        "scores": {
            **start.card.get("scores", {}),
            **{each.change.task.name: each.scores for each in taught.values()},
        },
    }
    return rebuilt(replace(start, name=f"{start.name}, taught by {cases}", tasks=tasks, card=card), weights)
