"""Our model file. docs/formats.md describes it."""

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
from casescope.text.familiarity import Familiarity
from casescope.text.tokenizer import Tokenizer, splitter_from_settings
from casescope.text.vocabulary import Vocabulary

KIND, VERSION = "model", 1
_KNOWN_PAIRS = "familiarity.known_pairs"
_FAMILIARITY_LIMITS = ("min_share", "min_words", "clinic_cues", "pathology_cues")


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
        head_sizes = classes + [1] * description["ntask"]
        context = with_weights(
            lambda: CaseLevelContext(head_sizes, **description["context"]), _under("context.", tensors)
        )
        encoder = _read_encoder(description, tensors, classes) if "encoder" in description else None
        if encoder is not None and encoder.net.size != context.q.in_features:
            raise ValueError("the encoder's output is not the size of the case layer's input")
        by_tumour, card = description["by_tumour"], dict(description["card"])
        return Model(str(description["name"]), tasks, context, encoder, by_tumour, card=card)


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
    vocabulary = None if stored is None else Vocabulary(tuple(stored["words"]), stored["unknown_id"])
    if vocabulary is not None and not 0 <= vocabulary.unknown_id < len(vocabulary) == size:
        raise ValueError("the vocabulary is not the size of the word vectors")
    tokenizer = Tokenizer(splitter_from_settings(description["tokenizer"]), vocabulary, size)
    if "familiarity" not in description:
        return TextEncoder(tokenizer, net)
    familiarity = Familiarity(
        tensors[_KNOWN_PAIRS].numpy(), tokenizer.unknown_id, **description["familiarity"]
    )
    return TextEncoder(tokenizer, net, familiarity)


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
