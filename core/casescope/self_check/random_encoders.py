"""A small encoder of each kind, with random weights, for checking a device."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from casescope.arrays import Floats
from casescope.encoders.function import FunctionEncoder
from casescope.encoders.given import GivenEmbeddings
from casescope.encoders.protocol import Encoder
from casescope.encoders.words.encoder import WordEncoder
from casescope.text.tokenizer import Tokenizer
from casescope.text.vocabulary import PADDING, UNKNOWN, Vocabulary
from casescope.text.words import WordSplitter
from casescope.training.settings import TrainingSettings
from casescope.training.word_encoders import new_word_net

_SIZE = 32


def random_encoder(kind: Any, texts: Sequence[str], classes: Sequence[int]) -> Encoder[Any]:
    """One that has a vocabulary takes it from `texts`."""
    splitter = WordSplitter()
    vocabulary = Vocabulary.from_documents(map(splitter.words, texts), 2, 1000)
    match kind:
        case None:
            return GivenEmbeddings(_SIZE)
        case "function":
            return FunctionEncoder(_hashed_words, _SIZE)
        case "transformer":
            return _random_transformer(vocabulary)
    net = new_word_net(
        TrainingSettings(encoder=kind, word_size=_SIZE, filters=_SIZE), len(vocabulary), classes
    )
    return WordEncoder(Tokenizer(splitter, vocabulary, len(vocabulary)), net)


def _hashed_words(texts: list[str]) -> Floats:
    hashes = [[zlib.crc32(word.encode()) % _SIZE for word in text.split()] for text in texts]
    return np.log1p([np.bincount(np.array(row, dtype=int), minlength=_SIZE) for row in hashes])


def _random_transformer(vocabulary: Vocabulary) -> Encoder[Any]:
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    from casescope.encoders.transformer.encoder import TransformerEncoder, TransformerSettings
    from casescope.encoders.transformer.loading import build_net

    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(vocabulary.words)}, UNKNOWN))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing((PADDING, 0), (PADDING, 0))
    sizes = {
        "hidden_size": _SIZE,
        "intermediate_size": _SIZE,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config: dict[str, Any] = {"model_type": "bert", "vocab_size": len(vocabulary), **sizes}
    settings = TransformerSettings(config=config, pooling="mean", normalize=True, window=48, max_tokens=100)
    return TransformerEncoder(settings, tokenizer, build_net(config))
