"""How each head behaves over the whole cohort."""

from casescope.arrays import Floats
from casescope.evaluation import count_cases
from casescope_app.widgets.bar_chart import BarChart, Measure

_TITLE = "Heads over the cohort"
_EMPTY = "Each head's habits appear here once the model has read a case of two or more reports."
_SHARES = ("On itself", "On previous", "On first")


def head_name(head: int | None) -> str:
    return "Mean" if head is None else f"Head {head + 1}"


class HabitsChart(BarChart):
    def __init__(self) -> None:
        super().__init__(_TITLE)
        self.clear(_EMPTY)

    def show_means(self, statistics: tuple[Floats | None, int]) -> None:
        """As `head_statistics` gives them."""
        means, count = statistics
        if means is None:
            self.set_title(_TITLE)
            self.clear(_EMPTY)
            return
        entropy, *shares = means.T
        self.set_title(f"Heads over {count_cases(count)} of several reports")
        measures = [Measure("Entropy, bits", entropy, "{:.2f}")]
        measures += [
            Measure(title, values, "{:.0%}", 1) for title, values in zip(_SHARES, shares, strict=True)
        ]
        self.set_bars("Head", [head_name(head) for head in range(len(entropy))], measures)
