"""An encoder, from what its `settings`, `weights` and `extras` put into a model file."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from casescope.encoders.given import GivenEmbeddings
from casescope.encoders.protocol import Encoder
from casescope.encoders.words.cnn import Cnn, CnnSettings
from casescope.encoders.words.encoder import KNOWN_PAIRS, WordEncoder
from casescope.encoders.words.hisan import Hisan, HisanSettings
from casescope.model import ENCODER_PREFIX
from casescope.nets.weights import under, with_weights
from casescope.text.clinical import ClinicalSplitter
from casescope.text.familiarity import Familiarity
from casescope.text.passages import SectionSplitter
from casescope.text.rare_words import GuessingVocabulary
from casescope.text.tokenizer import Tokenizer, splitter_from_settings
from casescope.text.vocabulary import Vocabulary


def restore_encoder(
    description: Mapping[str, Any], tensors: Mapping[str, Tensor], classes: Sequence[int], size: int
) -> Encoder[Any]:
    """`classes` counts each task's. `size` is what the case layer takes."""
    if "encoder" not in description:
        return GivenEmbeddings(size)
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
