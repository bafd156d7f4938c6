"""Every alignment on the default model's frozen encoder, beside no context and a plain mean."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.common import parser_with_data, print_table, tcga, word_encoder
from casescope.checkpoints.load import open_model
from casescope.model_info import ALIGNMENTS
from casescope.progress import no_progress
from casescope.training.dataset import MISSING, make_examples
from casescope.training.loop import CASE_LAYER, Loop
from casescope.training.network import FrozenNetwork, embed_examples
from casescope.training.settings import TrainingSettings
from casescope_resources import DEFAULT_MODEL

SETTINGS = TrainingSettings(epochs=3, batch_cases=64, learning_rate=1e-3)


class Even(nn.Module):
    """Scores every report alike, which makes the attention a plain mean."""

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return keys.new_zeros(*keys.shape[:-1], keys.shape[-2])


class OnlyItself(nn.Module):
    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return 1e4 * torch.eye(keys.shape[-2], device=keys.device).expand(*keys.shape[:2], -1, -1)


def variants() -> Iterator[tuple[str, TrainingSettings, nn.Module | None]]:
    yield "No context", SETTINGS, OnlyItself()
    yield "Mean of the reports so far", SETTINGS, Even()
    for hard in (False, True):
        for alignment in ALIGNMENTS:
            yield (
                f"{alignment}, {'hard' if hard else 'soft'}",
                replace(SETTINGS, alignment=alignment, hard=hard),
                None,
            )


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    model, cases = open_model(DEFAULT_MODEL), tcga(args.data, "cases")
    encoder, classes = word_encoder(model), [len(task.labels) for task in model.tasks]
    tasks = [replace(task, no_ground_flag="") for task in model.tasks]
    training, validation, test = (
        make_examples([case for case in cases if case.split == split], tasks, encoder.read)
        for split in ("train", "val", "test")
    )
    embeddings = embed_examples(encoder, [*training, *validation, *test])

    def accuracies(settings: TrainingSettings, fixed: nn.Module | None) -> list[float]:
        torch.manual_seed(settings.seed)
        network = FrozenNetwork(embeddings, classes, settings)
        network.context.alignment = fixed or network.context.alignment
        phase = replace(CASE_LAYER, alone_weight=0)
        Loop(network, training, validation, settings).run([phase], None, no_progress, lambda _: None)
        outputs = network.evaluate(test)
        right = torch.stack([logits.argmax(dim=1) for logits in outputs.in_context], dim=1) == outputs.targets
        labelled = outputs.targets != MISSING
        return [
            float((right[rows].sum(dim=0) / labelled[rows].sum(dim=0)).nanmean())
            for rows in (outputs.is_last, slice(None))
        ]

    def row(name: str, settings: TrainingSettings, fixed: nn.Module | None) -> list[str]:
        runs = np.array([accuracies(replace(settings, seed=seed), fixed) for seed in range(args.seeds)])
        return [name, *(f"{each.mean():.3f} ({each.min():.3f}–{each.max():.3f})" for each in runs.T)]

    print(f"Mean accuracy of the labelled tasks on test cases: mean (range) of {args.seeds} seeds")
    print_table(["Case layer", "Last report", "All reports"], (row(*variant) for variant in variants()))


if __name__ == "__main__":
    main()
