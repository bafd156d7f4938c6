"""Our model file. docs/models.md describes it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from casescope.checkpoints.container import read_container, reading, write_container
from casescope.checkpoints.weights import with_weights
from casescope.model import Model, TextEncoder
from casescope.model_info import Task
from casescope.nets.case_context import CaseLevelContext
from casescope.nets.cnn import Cnn, CnnSettings
from casescope.nets.hisan import Hisan, HisanSettings
from casescope.text.clinical import ClinicalSplitter
from casescope.text.familiarity import Familiarity
from casescope.text.rare_words import GuessingVocabulary
from casescope.text.tokenizer import Tokenizer, splitter_from_settings
from casescope.text.vocabulary import Vocabulary

KIND, VERSION = "model", 2
_KNOWN_PAIRS = "familiarity.known_pairs"
_FAMILIARITY_LIMITS = ("min_share", "min_words", "min_words_for_pairs", "clinic_cues", "pathology_cues")


def write_model(model: Model, path: Path) -> None:
    description = {"name": model.name, **model.settings(), "by_tumour": model.by_tumour, "card": model.card}
    tensors = model.weights()
    familiarity = model.encoder and model.encoder.familiarity
    if familiarity:
        description["familiarity"] = {name: getattr(familiarity, name) for name in _FAMILIARITY_LIMITS}
        tensors[_KNOWN_PAIRS] = torch.from_numpy(familiarity.known_pairs)
    write_container(path, KIND, VERSION, description, tensors)


def read_model(path: Path) -> Model:
    description, tensors = read_container(path, KIND, VERSION)
    with reading(path):
        tasks = [Task(**{**task, "labels": tuple(task["labels"])}) for task in description["tasks"]]
        classes = [len(task.labels) for task in tasks]
        withheld = sum(bool(task.no_ground_flag) for task in tasks)
        head_sizes = classes + [1] * description["ntask"] + [withheld] * bool(withheld)
        context = with_weights(
            lambda: CaseLevelContext(head_sizes, **description["context"]), _under("context.", tensors)
        )
        encoder = _read_encoder(description, tensors, classes) if "encoder" in description else None
        if encoder is not None and encoder.net.size != context.q.in_features:
            raise ValueError("the encoder's output is not the size of the case layer's input")
        by_tumour, card = description["by_tumour"], dict(description["card"])
        _check_values(tasks, card)
        return Model(str(description["name"]), tasks, context, encoder, by_tumour, card=card)


def _check_values(tasks: Sequence[Task], card: Mapping[str, Any]) -> None:
    """What is only used later, far from the file, must be of the right kind now."""
    for task in tasks:
        scopes = [text for scope in task.out_of_scope.values() for pair in scope.items() for text in pair]
        texts = [task.name, task.no_ground_flag, *task.labels, *task.label_names.values(), *scopes]
        if not all(isinstance(text, str) for text in texts) or not isinstance(task.threshold, float | None):
            raise ValueError("a task's name, labels or threshold is of the wrong kind")
    if len({task.name for task in tasks}) < max(1, len(tasks)):
        raise ValueError("it has no tasks, or two of one name")
    kinds = {"limits": list, "scores": dict, "data": dict, "settings": dict}
    if not all(isinstance(card.get(key, kind()), kind) for key, kind in kinds.items()):
        raise ValueError("the model card is of the wrong kind")


def _read_encoder(
    description: Mapping[str, Any], tensors: Mapping[str, Tensor], classes: Sequence[int]
) -> TextEncoder:
    settings = dict(description["encoder"])
    kind = settings.pop("kind")

    def build() -> Cnn | Hisan:
        return (
            Cnn(CnnSettings(**settings), classes)
            if kind == Cnn.KIND
            else Hisan(HisanSettings(**settings), classes)
        )

    net = with_weights(build, _under("encoder.", tensors))
    stored, size = description["vocabulary"], net.settings.vocabulary_size
    splitter = splitter_from_settings(description["tokenizer"])
    vocabulary_kind = GuessingVocabulary if isinstance(splitter, ClinicalSplitter) else Vocabulary
    vocabulary = None if stored is None else vocabulary_kind(tuple(stored["words"]), stored["unknown_id"])
    if vocabulary is not None and not 0 <= vocabulary.unknown_id < len(vocabulary) == size:
        raise ValueError("the vocabulary is not the size of the word vectors")
    tokenizer = Tokenizer(splitter, vocabulary, size)
    if "familiarity" not in description:
        return TextEncoder(tokenizer, net)
    limits = description["familiarity"]
    pairs = tensors[_KNOWN_PAIRS]
    numbers = [each for value in limits.values() for each in (value if isinstance(value, list) else [value])]
    if pairs.dtype != torch.uint8 or not all(isinstance(each, int | float) for each in numbers):
        raise ValueError("the limits on unfamiliar text are of the wrong kind")
    familiarity = Familiarity(pairs.numpy(), tokenizer.unknown_id, **limits)
    return TextEncoder(tokenizer, net, familiarity)


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
