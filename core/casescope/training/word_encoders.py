"""A new CNN or HiSAN, and the pass that trains it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Ints
from casescope.devices.transfer import to_device
from casescope.encoders.packing import pad
from casescope.encoders.words.cnn import Cnn, CnnSettings
from casescope.encoders.words.hisan import Hisan, HisanSettings
from casescope.training.settings import TrainingSettings
from casescope.training.sparse_cnn import sparse_forward

AnyWordNet = Cnn | Hisan
_PADDED_REPORTS_AT_ONCE = 8


def new_word_net(settings: TrainingSettings, vocabulary_size: int, classes: Sequence[int]) -> AnyWordNet:
    shared = {
        "vocabulary_size": vocabulary_size,
        "word_size": settings.word_size,
        "max_words": settings.max_words,
    }
    bag = settings.bag_of_embeddings
    if settings.encoder == Cnn.KIND:
        filters = (settings.filters,) * len(settings.windows)
        return Cnn(
            CnnSettings(**shared, bag_of_embeddings=bag, windows=settings.windows, filters=filters), classes
        )
    sizes = {"heads": settings.encoder_heads, "head_size": settings.encoder_head_size}
    hisan = HisanSettings(**shared, **sizes, bag_of_embeddings=bag, words_per_line=settings.words_per_line)
    return Hisan(hisan, classes)


def embed_with_gradients(net: AnyWordNet, reports: Sequence[Ints]) -> Tensor:
    """[report, size]."""
    if isinstance(net, Cnn):
        return sparse_forward(net, reports)
    device = net.embedding.weight.device
    order = np.argsort([len(ids) for ids in reports], kind="stable")
    groups = np.split(order, range(_PADDED_REPORTS_AT_ONCE, len(order), _PADDED_REPORTS_AT_ONCE))
    parts = [net(to_device(pad([reports[i] for i in group]), device)) for group in groups]
    return torch.cat(parts)[to_device(np.argsort(order), device)]
