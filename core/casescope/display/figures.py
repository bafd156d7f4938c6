"""What a figure shows, as plain values. The window's plots draw them, also for a file or a notebook."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from casescope.arrays import Bools, Estimate, Floats, Ints
from casescope.display import renderer
from casescope.display.tables import Cell, Table, number_cell
from casescope.errors import OutputError

SIDES_IN_MM, FONT_SIZES = (40, 500), (5, 24)


@dataclass(frozen=True)
class Page:
    """The printed size of a figure."""

    width: float = 180
    height: float = 120
    """In millimetres. A shaded text takes the height that it needs."""
    font: str = ""
    """A family's name; empty for the system's."""
    font_size: float = 8
    """In points."""

    def __post_init__(self) -> None:
        if not all(SIDES_IN_MM[0] <= side <= SIDES_IN_MM[1] for side in (self.width, self.height)):
            raise OutputError("A figure's sides are {} to {} mm long.".format(*SIDES_IN_MM))
        if not FONT_SIZES[0] <= self.font_size <= FONT_SIZES[1]:
            raise OutputError("A figure's font has {} to {} points.".format(*FONT_SIZES))


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    caption: str
    """The model, and the case or the number of cases."""
    palette: str | Sequence[str] = field(default=(), kw_only=True, repr=False)
    """A colour map's name, or colours. Empty for the theme's."""
    value_range: tuple[float, float] | None = field(default=None, kw_only=True, repr=False)
    """Of the colour scale, the bars or the upright axis. None suits the values."""
    cell_at: Callable[[int, int], Cell] | None = field(default=None, kw_only=True, repr=False)
    """The cases behind a row and column, a bar and measure, or a series and point."""

    def styled(
        self,
        *,
        title: str | None = None,
        palette: str | Sequence[str] | None = None,
        value_range: tuple[float, float] | None = None,
    ) -> Self:
        if value_range is not None and not (len(value_range) == 2 and value_range[0] < value_range[1]):
            raise OutputError("A figure's range is two numbers, the lower one first.")
        title = self.title if title is None else title
        return replace(
            self, title=title, palette=palette or self.palette, value_range=value_range or self.value_range
        )

    def save(
        self,
        path: str | PathLike[str],
        *,
        width: float = Page.width,
        height: float = Page.height,
        font: str = Page.font,
        font_size: float = Page.font_size,
    ) -> None:
        """As PNG, SVG or PDF, or its numbers as CSV. Sides are in millimetres, and the font in points."""
        renderer.find().save_figure(self, Path(path), Page(width, height, font, font_size))

    def _repr_png_(self) -> tuple[bytes, Mapping[str, int]]:
        """A notebook shows this inline. An inline SVG would share its clip paths' names with the others."""
        return renderer.find().figure_as_png(self, Page()), {"width": 680}

    def html(self) -> str:
        picture = b64encode(renderer.find().figure_as_png(self, Page(120, 80))).decode()
        return f'<img width="450" alt="{escape(self.title)}" src="data:image/png;base64,{picture}">'


@dataclass(frozen=True)
class Scale:
    title: str
    low: float = 0.0
    high: float = 1.0
    diverging: bool = False
    """From the theme's negative colour to its positive one, neutral half way."""
    number_format: str = "{:.2f}"
    power: float = 1
    """Below 1, small values get more of the colours."""
    blank_zero: bool = False
    """Leave cells of 0 empty, as suits counts."""

    @classmethod
    def around_zero(cls, title: str, values: Floats, least: float, number_format: str = "{:+.2f}") -> "Scale":
        """It reaches the largest value, and at least to `least`, so that what is negligible looks it."""
        limit = float(np.nanmax(np.abs(values), initial=least))
        return cls(title, -limit, limit, True, number_format)


# The same colour is the same weight everywhere. With the square root, a long case's small weights still show.
ATTENTION_SCALE = Scale("Attention", power=0.5)


@dataclass(frozen=True, eq=False)
class Matrix(Figure):
    values: Floats | Ints = field(repr=False)
    """[row, column], NaN where masked."""
    row_title: str
    row_labels: Sequence[str] = field(repr=False)
    column_title: str
    column_labels: Sequence[str] = field(repr=False)
    scale: Scale = field(repr=False)
    faint: Bools | None = field(default=None, repr=False)
    """[row, column]: within noise, and so left uncoloured."""
    notes: Sequence[str] = field(default=(), repr=False)
    """Where rows and columns are the same reports, what each shows."""


@dataclass(frozen=True, eq=False)
class Panels(Figure):
    """Matrices of one shape side by side, on the first one's scale."""

    panels: Mapping[str, Matrix] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    y: Floats = field(repr=False)
    """[point], all finite."""
    x: Floats | None = field(default=None, repr=False)
    """Increasing. None stands for 0, 1, 2, ..., the places of `x_labels`."""
    reference: bool = False
    """A dashed grey line to compare with, not data."""
    counts: Ints | None = field(default=None, repr=False)
    """[point]: how many things each point stands for, to give on hover and in the CSV."""

    @property
    def places(self) -> Floats:
        return np.arange(len(self.y), dtype=np.float64) if self.x is None else np.asarray(self.x)


@dataclass(frozen=True, eq=False)
class Lines(Figure):
    """Shares, shown as percentages."""

    series: Sequence[Series] = field(repr=False)
    x_title: str
    y_title: str
    x_labels: Sequence[str] | None = field(default=None, repr=False)
    x_range: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Measure:
    title: str
    values: Floats | Ints = field(repr=False)
    """[row]."""
    number_format: str = "{:,}"
    limit: float | None = None
    """The value of a full bar; None for the largest."""
    intervals: Floats | None = field(default=None, repr=False)
    """[row, 2], drawn as whiskers."""

    @classmethod
    def of(cls, title: str, estimates: Sequence[Estimate], number_format: str) -> "Measure":
        numbers = np.array([[each.value, each.low, each.high] for each in estimates])
        return cls(f"{title} (95% interval)", numbers[:, 0], number_format, intervals=numbers[:, 1:])

    def text(self, row: int) -> str:
        return self.number_format.format(self.values[row])

    def ends(self) -> Floats:
        """[row, 2]: how far each row's marks reach, to the left and to the right."""
        marks = np.column_stack(
            [0 * self.values, self.values, *([] if self.intervals is None else [self.intervals])]
        )
        return np.column_stack([marks.min(axis=1), marks.max(axis=1)]).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Bars(Figure):
    label_title: str
    labels: Sequence[str] = field(repr=False)
    measures: Sequence[Measure] = field(repr=False)


@dataclass(frozen=True, eq=False)
class ShadedWords(Figure):
    text: str = field(repr=False)
    spans: Ints = field(repr=False)
    """[word, 2], in code points."""
    scores: Floats = field(repr=False)
    limit: float
    """The score, of either sign, that shades fully."""
    meanings: tuple[str, str | None]
    """Of a positive score, and of a negative one if there can be any."""
    unknown: Bools = field(repr=False)
    unread_from: int | None


def bars_as_table(figure: Bars) -> Table:
    rows = [
        [Cell(name), *(number_cell(each.values[row].item(), each.number_format) for each in figure.measures)]
        for row, name in enumerate(figure.labels)
    ]
    return Table((figure.label_title, *(each.title for each in figure.measures)), rows)
