"""What an explanation is asked. Importing this does not import torch."""

from dataclasses import dataclass

from casescope.model_info import AttentionRules


@dataclass(frozen=True)
class Question:
    """Which answer to explain."""

    task: str
    report: int = -1
    label: str | None = None
    """None for the predicted class."""
    against: str | None = None
    """None for all the other classes together."""
    rules: AttentionRules | None = None
