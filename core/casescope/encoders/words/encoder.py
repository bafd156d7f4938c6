"""A CNN or a HiSAN with its tokenizer, behind the protocol."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from casescope.arrays import Bools, Floats, Ints
from casescope.cases import Report
from casescope.devices.transfer import to_device
from casescope.encoders.packing import pad
from casescope.encoders.protocol import TokenEncoder, placed
from casescope.encoders.words.packed import PackedEncoder
from casescope.encoders.words.plain import Cnn, Hisan
from casescope.errors import ModelError
from casescope.nets.projection import Projection
from casescope.results import EMPTY_REPORT, WordScores
from casescope.text.familiarity import MAX_UNKNOWN_SHARE, MOSTLY_UNKNOWN, Familiarity
from casescope.text.passages import SectionSplitter, analysis_of
from casescope.text.tokenizer import Tokenizer
from casescope.text.words import StandInSplitter

KNOWN_PAIRS = "familiarity.known_pairs"
_FAMILIARITY_LIMITS = ("min_share", "min_words", "min_words_for_pairs", "clinic_cues", "pathology_cues")


@dataclass(frozen=True, eq=False)
class WordEncoder(TokenEncoder):
    """A reading is the report's word ids, unread ones included."""

    tokenizer: Tokenizer
    net: Cnn | Hisan
    """Its report-level heads are in the order of the model's tasks."""
    familiarity: Familiarity | None = None

    def __post_init__(self) -> None:
        self.net.eval().requires_grad_(False)

    @cached_property
    def packed(self) -> PackedEncoder:
        return PackedEncoder(self.net)

    @cached_property
    def _heads(self) -> tuple[Projection, list[int]]:
        """All in one product, and each one's width."""
        weights = [head.get_parameter("weight") for head in self.net.classify_layers]
        biases = [head.get_parameter("bias") for head in self.net.classify_layers]
        return Projection(torch.cat([*weights]), torch.cat([*biases])), list(map(len, biases))

    @property
    def kind(self) -> str:
        return self.net.KIND

    @property
    def size(self) -> int:
        return self.net.size

    @property
    def batch_length(self) -> int:
        return self.packed.batch_words

    @property
    def has_stand_in_tokenizer(self) -> bool:
        return isinstance(self.tokenizer.splitter, StandInSplitter)

    @property
    def reads_by_section(self) -> bool:
        return isinstance(self.tokenizer.splitter, SectionSplitter)

    def read_words(self, words: Sequence[str]) -> Ints:
        return self.tokenizer.text_vocabulary().ids(words)

    def on(self, device: torch.device) -> Self:
        return replace(self, net=placed(self.net, device))

    def read(self, report: Report) -> Ints:
        return self.tokenizer.ids(report)

    def embed(self, readings: Sequence[Ints]) -> Tensor:
        return self.packed(readings)

    def warm_up(self) -> Iterator[None]:
        return self.packed.table.fill_from_the_start()

    def alone_logits(self, embeddings: Tensor) -> list[Tensor]:
        if not self.net.classify_layers:
            return []
        heads, widths = self._heads
        return list(torch.split(heads(embeddings), widths, dim=1))

    def warnings(self, reports: Sequence[Report], readings: Sequence[Ints]) -> tuple[str, ...]:
        return tuple(map(self._warning, reports, readings, accumulate(map(len, readings))))

    def word_scores(self, report: Report, pull: Tensor) -> WordScores:
        """Gradient x input."""
        ids, spans = self.tokenizer.ids_and_spans(report)
        return self._scored(ids, spans, self.packed.word_scores(ids, pull).cpu().numpy())

    def read_without(self, report: Report, removed: Bools) -> Ints:
        kept: Ints = self.read(report)[: self.net.max_words][~removed]
        return kept

    def word_attention(self, report: Report, whole_lines: bool) -> WordScores:
        """Averaged over the heads: each word's share of the report, or its line's."""
        net = self.net
        if not isinstance(net, Hisan):
            raise ModelError("Only a HiSAN encoder attends to words. This model's is a CNN.")
        ids, spans = self.tokenizer.ids_and_spans(report)
        read = to_device(pad([ids[: net.max_words]]), net.embedding.weight.device)
        # A position counts through the pooling of every position that attends to it.
        in_line, of_line = (
            torch.einsum("...hq,...hqk->...hk", level.pooling, level.self_attention).mean(dim=-2)[0]
            for level in net.levels(net.embedding(read), read != 0)
        )
        shares = of_line[:, None] * (torch.ones_like(in_line) if whole_lines else in_line)
        return self._scored(ids, spans, shares.flatten().cpu().numpy())

    def refitted(
        self, heads: nn.ModuleList, training: Sequence[Sequence[Ints]], validation: Sequence[Sequence[Ints]]
    ) -> Self:
        net = deepcopy(self.net)
        net.classify_layers = heads
        return replace(self, net=net, familiarity=Familiarity.learn(training, validation, self.tokenizer))

    def settings(self) -> dict[str, Any]:
        vocabulary = self.tokenizer.vocabulary
        words = vocabulary and {"words": vocabulary.words, "unknown_id": vocabulary.unknown_id}
        encoder = {"kind": self.kind, **asdict(self.net.settings)}
        return {"encoder": encoder, "tokenizer": self.tokenizer.splitter.settings(), "vocabulary": words}

    def weights(self) -> dict[str, Tensor]:
        return self.net.state_dict()

    def extras(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        if self.familiarity is None:
            return {}, {}
        limits = {name: getattr(self.familiarity, name) for name in _FAMILIARITY_LIMITS}
        return {"familiarity": limits}, {KNOWN_PAIRS: torch.from_numpy(self.familiarity.known_pairs)}

    def _warning(self, report: Report, ids: Ints, words_so_far: int) -> str:
        if not ids.any():
            return EMPTY_REPORT
        warning, limit = "", self.net.max_words
        if self.familiarity is not None:
            warning = self.familiarity.warning(ids, words_so_far)
            if not warning and self.reads_by_section and not analysis_of(report).shows_a_specimen:
                warning = self.familiarity.warning_of_whole(report.text, self.tokenizer.vocabulary)
        elif np.mean(ids[:limit] == self.tokenizer.unknown_id) > MAX_UNKNOWN_SHARE:
            warning = MOSTLY_UNKNOWN
        if len(ids) > limit:
            return f"{warning} The model read only the first {limit:,} of {len(ids):,} words.".lstrip()
        return warning

    def _scored(self, ids: Ints, spans: Ints, scores: Floats) -> WordScores:
        read = min(len(ids), self.net.max_words)
        unread_from = int(np.max(spans[:read, 1])) if len(ids) > read else None
        return WordScores(spans[:read], scores[:read], ids[:read] == self.tokenizer.unknown_id, unread_from)
