"""Weights that rare words and rare classes share in training. They are summed into plain ones at its end."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from casescope.model_info import Task
from casescope.text.rare_words import ENDING
from casescope.text.scopes import HISTORY, NEGATED, TUMOUR_SITE, split_mark
from casescope.training.word_encoders import AnyWordNet

# Adam moves every part about equally far, so a row's many parts must each count for less than the row.
_PIECE_WEIGHT, _NAME_WORD_WEIGHT = 0.4, 0.5
_PREFIXES, _SUFFIXES = (5, 8), (4, 7)
_FEWEST_SHARERS = 2
_QUANTITY = re.compile(r"(?:<to |<)?([0-9.]+)( cm| of|)(?:>| \w+>)?")
_STEPS = (0, 1, 2, 3, 4, 6, 9)


class SharedParts(nn.Module):
    """For each row, a weighted sum of learnt vectors, one for each part that it shares with another row."""

    parts: Tensor
    weights: Tensor

    def __init__(self, rows: Sequence[Mapping[str, float]], size: int) -> None:
        super().__init__()
        counts = Counter(part for row in rows for part in row)
        shared = [part for part, count in counts.items() if count >= _FEWEST_SHARERS]
        numbers = {part: number for number, part in enumerate(shared, start=1)}
        kept = [[(numbers[part], weight) for part, weight in row.items() if part in numbers] for row in rows]
        width = max(1, *map(len, kept))
        padded = torch.tensor([row + [(0, 0.0)] * (width - len(row)) for row in kept])
        self.register_buffer("parts", padded[..., 0].long(), persistent=False)
        self.register_buffer("weights", padded[..., 1].contiguous(), persistent=False)
        self.vectors = nn.Parameter(torch.zeros(len(shared) + 1, size))

    def of(self, rows: Tensor | slice) -> Tensor:
        return nn.functional.embedding_bag(
            self.parts[rows], self.vectors, mode="sum", per_sample_weights=self.weights[rows], padding_idx=0
        )

    def forward(self, own: Tensor) -> Tensor:
        return own + self.of(slice(None))


class PiecedEmbedding(nn.Embedding):
    """A word's vector is its own, plus those of its beginning, its ending and its scope."""

    def __init__(self, words: Sequence[str], own: Tensor) -> None:
        # A word on a tumour's specimen line starts as the same word anywhere else.
        numbers = {word: number for number, word in enumerate(words)}
        own = own[[numbers.get(word.removeprefix(TUMOUR_SITE), numbers[word]) for word in words]]
        super().__init__(len(own), own.shape[1], padding_idx=0, _weight=own)
        self.pieces = SharedParts([_pieces(word) for word in words], own.shape[1])

    def forward(self, ids: Tensor) -> Tensor:
        return super().forward(ids) + self.pieces.of(ids.flatten()).view(*ids.shape, -1)


def _pieces(word: str) -> dict[str, float]:
    mark, bare = split_mark(word)
    # "No carcinoma" must learn nothing from "carcinoma", and a history of one only a little.
    scope = mark if mark in (NEGATED, HISTORY) else ""
    pieces = {mark: _PIECE_WEIGHT} if mark else {}
    if mark != NEGATED:
        pieces[f"={bare}"] = _PIECE_WEIGHT if mark == HISTORY else 1.0
    if quantity := _QUANTITY.fullmatch(bare):
        # Near quantities share most of these.
        unit, amount = quantity[2], float(quantity[1])
        pieces |= {f"{unit} over {step}": _PIECE_WEIGHT for step in _STEPS if amount > step}
    if category := re.fullmatch(r"p?([tnm][0-4])", bare):
        pieces[f"{scope}{category[1]}"] = 1.0
    letters = bare.removeprefix(ENDING)
    if letters.isalpha():
        ends = [f"{scope}-{letters[-size:]}" for size in _SUFFIXES if len(letters) >= size]
        starts = [f"{scope}{letters[:size]}-" for size in _PREFIXES if len(bare) >= size and bare == letters]
        pieces |= dict.fromkeys(ends + starts, _PIECE_WEIGHT)
    return pieces


def share_name_words(layer: nn.Module, task: Task) -> None:
    """Let classes whose names have a word in common share a part of their weights."""
    rows = [
        dict.fromkeys(re.findall(r"\w+", task.label_names.get(label, "").lower()), _NAME_WORD_WEIGHT)
        for label in task.labels
    ]
    size = layer.get_parameter("weight").shape[1]
    parametrize.register_parametrization(layer, "weight", SharedParts(rows, size))


def with_plain_embedding(encoder: AnyWordNet) -> AnyWordNet:
    pieced = encoder.embedding
    if not isinstance(pieced, PiecedEmbedding):
        return encoder
    vectors = pieced.pieces(pieced.weight).detach()
    plain = nn.Embedding(len(vectors), vectors.shape[1], padding_idx=0, _weight=vectors)
    return deepcopy(encoder, {id(pieced): plain})
