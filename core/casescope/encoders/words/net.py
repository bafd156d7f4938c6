"""What the CNN and HiSAN share: word vectors, the bag of embeddings and the report-level heads."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from casescope.nets.case_context import xavier_linear
from casescope.nets.report_heads import ReportHeads


@dataclass(frozen=True, kw_only=True)
class WordNetSettings:
    vocabulary_size: int
    word_size: int
    max_words: int
    """The encoder reads this many words of a report."""
    bag_of_embeddings: bool


class WordNet(ReportHeads):
    """Turns a report's word ids into one embedding. Id 0 is padding, wherever it stands."""

    def __init__(self, settings: WordNetSettings, pooled_size: int, num_classes: Sequence[int]) -> None:
        bag_size = settings.word_size if settings.bag_of_embeddings else 0
        super().__init__(pooled_size + bag_size)
        self.max_words = settings.max_words
        self.embedding = nn.Embedding(settings.vocabulary_size, settings.word_size, padding_idx=0)
        self.boe_dense = xavier_linear(bag_size, bag_size) if bag_size else None
        # Last, because a seed gives the same model only while the weights are drawn in this order.
        self.add_heads(num_classes)

    def forward(self, ids: Tensor) -> Tensor:
        """[report, word] -> [report, size]."""
        ids = ids[:, : self.max_words]
        return self.encode(self.embedding(ids), ids != 0)

    def encode(self, vectors: Tensor, present: Tensor) -> Tensor:
        """`forward` from word vectors [report, word, size], for those who differentiate by them."""
        vectors = vectors * present[..., None]
        mean = vectors.sum(dim=1) / present.sum(dim=1, keepdim=True).clamp_min(1)
        return self.join_bag(self.pool(vectors, present), mean)

    def pool(self, vectors: Tensor, present: Tensor) -> Tensor:
        raise NotImplementedError

    def join_bag(self, pooled: Tensor, mean_vector: Tensor) -> Tensor:
        if self.boe_dense is None:
            return pooled
        return torch.cat([pooled, torch.tanh(self.boe_dense(mean_vector))], dim=1)
