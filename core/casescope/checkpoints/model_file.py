"""Our model file. docs/models.md describes it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from casescope.checkpoints.container import read_container, reading, write_container
from casescope.encoders.outside import GivenEmbeddings
from casescope.encoders.protocol import Encoder
from casescope.encoders.words.encoder import KNOWN_PAIRS, WordEncoder
from casescope.encoders.words.plain import Cnn, CnnSettings, Hisan, HisanSettings
from casescope.model import CONTEXT_PREFIX, ENCODER_PREFIX, Model
from casescope.model_info import Task
from casescope.nets.case_context import CaseLevelContext
from casescope.nets.weights import under, with_weights
from casescope.text.clinical import ClinicalSplitter
from casescope.text.familiarity import Familiarity
from casescope.text.passages import SectionSplitter
from casescope.text.rare_words import GuessingVocabulary
from casescope.text.tokenizer import Tokenizer, splitter_from_settings
from casescope.text.vocabulary import Vocabulary

KIND, VERSION = "model", 4


def write_model(model: Model, path: Path) -> None:
    write_container(path, KIND, VERSION, *_contents(model))


def read_model(path: Path) -> Model:
    description, tensors = read_container(path, KIND, VERSION)
    with reading(path):
        return _model(description, tensors)


def rebuilt(model: Model, weights: Mapping[str, Tensor]) -> Model:
    """As its file would open, with some other `weights`. They may give a task other classes."""
    description, tensors = _contents(model)
    return _model(description, tensors | dict(weights))


def _contents(model: Model) -> tuple[dict[str, Any], dict[str, Tensor]]:
    description = {"name": model.name, **model.settings(), "by_tumour": model.by_tumour, "card": model.card}
    more_keys, more_tensors = model.encoder.extras()
    return description | more_keys, model.weights() | more_tensors


def _model(description: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> Model:
    tasks = [Task(**{**task, "labels": tuple(task["labels"])}) for task in description["tasks"]]
    classes = [len(task.labels) for task in tasks]
    withheld = sum(bool(task.no_ground_flag) for task in tasks)
    head_sizes = classes + [1] * description["ntask"] + [withheld] * bool(withheld)
    context = with_weights(
        lambda: CaseLevelContext(head_sizes, **description["context"]), under(CONTEXT_PREFIX, tensors)
    )
    size = context.q.in_features
    encoder = _encoder(description, tensors, classes) if "encoder" in description else GivenEmbeddings(size)
    if encoder.size != size:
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


def _encoder(
    description: Mapping[str, Any], tensors: Mapping[str, Tensor], classes: Sequence[int]
) -> Encoder[Any]:
    """From what its `settings`, `weights` and `extras` put into the file. `classes` counts each task's."""
    settings, weights = dict(description["encoder"]), under(ENCODER_PREFIX, tensors)
    net: Cnn | Hisan
    match settings.pop("kind"):
        case Cnn.KIND:
            net = with_weights(lambda: Cnn(CnnSettings(**settings), classes), weights)
        case Hisan.KIND:
            net = with_weights(lambda: Hisan(HisanSettings(**settings), classes), weights)
        case "transformer":
            from casescope.encoders.transformer.loading import restore_transformer

            return restore_transformer(settings, description["tokenizer"], weights, classes)
        case kind:
            raise ValueError(f"the encoder {kind!r} is unknown")
    tokenizer = _tokenizer(description, net.settings.vocabulary_size)
    if "familiarity" not in description:
        return WordEncoder(tokenizer, net)
    familiarity = _familiarity(description["familiarity"], tensors[KNOWN_PAIRS], tokenizer)
    return WordEncoder(tokenizer, net, familiarity)


def _tokenizer(description: Mapping[str, Any], size: int) -> Tokenizer:
    stored, splitter = description["vocabulary"], splitter_from_settings(description["tokenizer"])
    vocabulary_kind = (
        GuessingVocabulary if isinstance(splitter, ClinicalSplitter | SectionSplitter) else Vocabulary
    )
    vocabulary = None if stored is None else vocabulary_kind(tuple(stored["words"]), stored["unknown_id"])
    if vocabulary is not None and not 0 <= vocabulary.unknown_id < len(vocabulary) == size:
        raise ValueError("the vocabulary is not the size of the word vectors")
    return Tokenizer(splitter, vocabulary, size)


def _familiarity(limits: Mapping[str, Any], pairs: Tensor, tokenizer: Tokenizer) -> Familiarity:
    numbers = [each for value in limits.values() for each in (value if isinstance(value, list) else [value])]
    if pairs.dtype != torch.uint8 or not all(isinstance(each, int | float) for each in numbers):
        raise ValueError("the limits on unfamiliar text are of the wrong kind")
    return Familiarity(pairs.numpy(), tokenizer.unknown_id, **limits)
