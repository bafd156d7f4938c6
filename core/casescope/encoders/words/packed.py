"""The fast path of either encoder. It agrees with the plain forward pass to within rounding."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from casescope.arrays import Ints
from casescope.devices.choosing import free_memory
from casescope.devices.faults import is_out_of_memory
from casescope.devices.transfer import to_device
from casescope.encoders.packing import mean_vectors
from casescope.encoders.words.cnn import Cnn
from casescope.encoders.words.hisan import Hisan
from casescope.encoders.words.packed_cnn import PackedCnn
from casescope.encoders.words.packed_hisan import PackedHisan

_CPU_BATCH_WORDS = 50_000
_GPU_BATCH_WORDS = 250_000
# A generous figure for the working memory that a word needs, for each number in a report's embedding.
_BYTES_PER_WORD_AND_FEATURE = 32


class PackedEncoder:
    """It remembers results of the encoder's first layer, so make a new one when the weights change."""

    @torch.no_grad()
    def __init__(self, net: Cnn | Hisan) -> None:
        self._net = net
        self._packed = PackedCnn(net) if isinstance(net, Cnn) else PackedHisan(net)
        self.table = self._packed.table
        self.batch_words = _batch_words(net)

    @torch.no_grad()
    def __call__(self, reports: Sequence[Ints]) -> Tensor:
        """Each report's word ids -> [report, size]."""
        reports = [ids[: self._net.max_words] for ids in reports]
        words, room = sum(map(len, reports)), self.table.capacity
        fits_table = words < room or np.count_nonzero(np.bincount(np.concatenate(reports))) < room
        if len(reports) == 1 or (words <= 2 * self.batch_words and fits_table):
            try:
                return self._encode_at_once(reports)
            except RuntimeError as error:
                if len(reports) == 1 or not is_out_of_memory(error):
                    raise
                self.batch_words = words // 4
        half = len(reports) // 2
        return torch.cat([self(reports[:half]), self(reports[half:])])

    @torch.no_grad()
    def word_scores(self, ids: Ints, pull: Tensor) -> Tensor:
        """[word]: gradient x input, for the dot product of the report's embedding and `pull`."""
        net, ids = self._net, ids[: self._net.max_words]
        if net.boe_dense is None:
            return self._packed.word_scores(ids, pull)
        on_pooled, on_bag = pull.tensor_split([-net.boe_dense.out_features])
        bag = torch.tanh(net.boe_dense(mean_vectors(net.embedding.weight, [ids])[0]))
        on_word = (on_bag * (1 - bag**2)) @ net.boe_dense.weight / max(1, int(np.count_nonzero(ids)))
        read = to_device(ids.astype(np.int64), pull.device)
        in_bag = net.embedding.weight[read].mv(on_word) * (read != 0)
        return self._packed.word_scores(ids, on_pooled) + in_bag

    def _encode_at_once(self, reports: Sequence[Ints]) -> Tensor:
        pooled = self._packed.pool(reports)
        if self._net.boe_dense is None:
            return pooled
        return self._net.join_bag(pooled, mean_vectors(self._net.embedding.weight, reports))


def _batch_words(net: Cnn | Hisan) -> int:
    device = net.embedding.weight.device
    if device.type == "cpu":
        return _CPU_BATCH_WORDS
    return min(_GPU_BATCH_WORDS, free_memory(device) // 4 // (_BYTES_PER_WORD_AND_FEATURE * net.size))
