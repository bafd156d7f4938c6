"""The heads that answer for a report read alone, without the rest of its case."""

from collections.abc import Sequence

from torch import Tensor, nn

from casescope.nets.case_context import xavier_linear


class ReportHeads(nn.Module):
    def __init__(self, size: int, num_classes: Sequence[int] = ()) -> None:
        super().__init__()
        self.size = size
        self.classify_layers = nn.ModuleList()
        self.add_heads(num_classes)

    def add_heads(self, num_classes: Sequence[int]) -> None:
        self.classify_layers.extend(xavier_linear(self.size, classes) for classes in num_classes)

    def classify(self, embeddings: Tensor) -> list[Tensor]:
        """[report, size] -> each task's [report, class]."""
        return [layer(embeddings) for layer in self.classify_layers]
