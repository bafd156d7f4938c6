"""Where each head attends over a cohort, beside attention that is spread evenly."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from casescope.arrays import Floats, Ints
from casescope.display.figures import Bars, Measure, bars_as_table
from casescope.display.result import Result, caption_for
from casescope.display.tables import Table
from casescope.model_info import ModelInfo

_COLUMNS = {
    "entropy": ("Entropy, bits", "{:.2f}", None),
    "on_itself": ("On itself", "{:.0%}", 1),
    "on_previous": ("On previous", "{:.0%}", 1),
    "on_first": ("On first", "{:.0%}", 1),
}


@dataclass(frozen=True, eq=False)
class HeadStatistics(Result):
    means: Floats = field(repr=False)
    """[head, 4], as in `CaseSummary.head_statistics`."""
    uniform: Floats = field(repr=False)
    """[4]: the same for uniform attention over the same cases."""
    cases: Ints = field(repr=False)

    @classmethod
    def of(
        cls, model: ModelInfo, found: Iterable[tuple[int, int, Floats | None]], which: str = ""
    ) -> "HeadStatistics | None":
        """From each case's index, number of reports and statistics. None if no case has several reports."""
        sums, report_counts, cases = np.zeros((model.heads, len(_COLUMNS))), [], []
        for case, count, statistics in found:
            if statistics is not None:
                sums += statistics
                report_counts.append(count)
                cases.append(case)
        if not cases:
            return None
        counts, weights = np.unique(report_counts, return_counts=True)
        seen = [
            np.arange(2, count + 1) if model.forward_mask else np.array([count]) for count in counts.tolist()
        ]
        evens = [[np.log2(each).mean(), *[(1 / each).mean()] * 3] for each in seen]
        caption = caption_for(model.name, len(cases), f"of several reports {which}")
        return cls(caption, sums / len(cases), np.average(evens, axis=0, weights=weights), np.array(cases))

    def table(self) -> Table:
        return bars_as_table(self.figure())

    def as_dict(self) -> dict[str, Any]:
        *heads, uniform = (dict(zip(_COLUMNS, row, strict=True)) for row in self._rows().tolist())
        return {"cases": len(self.cases), "heads": heads, "uniform": uniform}

    def figure(self) -> Bars:
        measures = [
            Measure(title, values, form, limit)
            for (title, form, limit), values in zip(_COLUMNS.values(), self._rows().T, strict=True)
        ]
        names = [*(f"Head {head + 1}" for head in range(len(self.means))), "Uniform"]
        return Bars("Statistics of the heads", self.caption, "Head", names, measures)

    def _rows(self) -> Floats:
        return np.vstack([self.means, self.uniform])
