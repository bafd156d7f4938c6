"""A model: a report encoder, the case context layer and the labels."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from torch import Tensor

from casescope.encoders.protocol import Encoder, TokenEncoder
from casescope.model_info import ModelInfo, Task
from casescope.nets.case_context import CaseLevelContext
from casescope.oncology.reportability import RULE_TASKS

CONTEXT_PREFIX, ENCODER_PREFIX = "context.", "encoder."


@dataclass(frozen=True, eq=False)
class TrainedEncoder:
    """An encoder from a file, on which a new case layer can be trained."""

    name: str
    encoder: TokenEncoder = field(repr=False)
    by_tumour: bool | None = None


def _task_settings(task: Task) -> dict[str, Any]:
    # Workspaces name a model by its digest, so a setting that it does not use must stay out of that.
    return {name: value for name, value in asdict(task).items() if value or name != "no_ground_flag"}


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    tasks: Sequence[Task]
    context: CaseLevelContext = field(repr=False)
    """It has a head for each task. Then may come FrESCO's Ntask head, or one with a logit for each task that
    has a `no_ground_flag`."""
    encoder: Encoder[Any] = field(repr=False)
    by_tumour: bool | None = None
    notices: Sequence[str] = ()
    card: Mapping[str, Any] = field(default_factory=dict, repr=False)
    given: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.context.eval().requires_grad_(False)

    @property
    def has_ntask(self) -> bool:
        return len(self.context.classify_layers) > len(self.tasks) + self.has_ground_head

    @property
    def has_ground_head(self) -> bool:
        return any(task.no_ground_flag for task in self.tasks)

    def weights(self) -> dict[str, Tensor]:
        of_encoder = {ENCODER_PREFIX + name: tensor for name, tensor in self.encoder.weights().items()}
        return self.context.state_dict(prefix=CONTEXT_PREFIX) | of_encoder

    def settings(self) -> dict[str, Any]:
        """Everything but the weights that an answer depends on, as JSON values."""
        context, rules = self.context, self.context.rules
        settings: dict[str, Any] = {
            "tasks": [_task_settings(task) for task in self.tasks],
            "ntask": self.has_ntask,
            "context": {
                "doc_embed_size": context.q.in_features,
                "att_heads": context.heads,
                "att_dim_per_head": context.head_size,
                "forward_mask": rules.forward_mask,
                "alignment": rules.alignment,
                "hard": rules.hard,
                "positions": context.positions,
            },
        }
        return settings | self.encoder.settings()

    @cached_property
    def info(self) -> ModelInfo:
        digest = hashlib.sha256(json.dumps(self.settings(), sort_keys=True).encode())
        for _, tensor in sorted(self.weights().items()):
            digest.update(tensor.cpu().contiguous().numpy().data)
        return ModelInfo(
            name=self.name,
            digest=digest.hexdigest(),
            tasks=tuple(self.tasks),
            encoder=self.encoder.kind,
            heads=self.context.heads,
            forward_mask=bool(self.context.rules.forward_mask),
            alignment=self.context.alignment_name,
            hard=bool(self.context.rules.hard),
            by_tumour=self.by_tumour,
            notices=tuple(self.notices),
            card=self.card,
            stand_in_tokenizer=self.encoder.has_stand_in_tokenizer,
            given=self.given,
            reads_by_part=self.encoder.reads_by_section and {task.name for task in self.tasks} >= RULE_TASKS,
        )
