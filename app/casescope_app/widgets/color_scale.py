"""How numbers become colours, and the legend that says so."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import ceil

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from casescope.arrays import Floats
from casescope.display.figures import Figure, Matrix
from casescope.errors import OutputError
from casescope_app.widgets.painting import GAP, LEFT, draw_hatch, draw_text
from casescope_app.widgets.theme import Colors

MASKED = "masked"
_LEVELS = 255
_BAR_WIDTH, _BAR_HEIGHT = 9, 200
_SMALLEST_COUNT_SHADE = 0.15


class ColorScale:
    """Of some matrices, by the first one's scale, unless `styled` has another range or palette."""

    def __init__(self, styled: Figure, matrices: Sequence[Matrix], scheme: Colors) -> None:
        scale, self._scheme = matrices[0].scale, scheme
        low, high = styled.value_range or (scale.low, scale.high)
        self.scale = replace(scale, low=low, high=high)
        self.has_masked = any(np.isnan(each.values).any() for each in matrices)
        self._is_clipped = (
            any((each.values < low - 1e-5).any() for each in matrices),
            any((each.values > high + 1e-5).any() for each in matrices),
        )
        usual = (scheme.negative, scheme.window, scheme.positive) if scale.diverging else scheme.ramp
        self._map, self._table = _colours(_hashable(styled.palette) or usual, scale.blank_zero)

    def text(self, value: float) -> str:
        return self.scale.number_format.format(value).removeprefix("+" if value == 0 else "")

    def describe(self, value: float) -> str:
        return MASKED if np.isnan(value) else f"{self.scale.title}: {self.text(value)}"

    def shares(self, values: Floats) -> Floats:
        """How far along the scale each value lies, from 0 to 1. NaN, a masked cell, stays NaN."""
        low, high = self.scale.low, self.scale.high
        return (
            np.asarray((np.clip(values, low, high) - low) / ((high - low) or 1), np.float32)
            ** self.scale.power
        )

    def pixels(self, values: Floats) -> NDArray[np.uint8]:
        """[row, column, RGBA]. Masked cells are transparent, so that the hatch behind them shows."""
        levels = self.shares(values) * (_LEVELS - 1) + 0.5
        levels[np.isnan(levels)] = _LEVELS
        pixels = self._table.take(levels.astype(np.uint8), axis=0)
        if self.scale.blank_zero:
            pixels[values == 0] = np.array(QColor(self._scheme.base).getRgb())
        return pixels

    def shrink(self, values: Floats, size: QSizeF) -> tuple[Floats, int, int]:
        """Merge rows and columns until each has a pixel. Plain scaling would drop a lone peak."""
        rows = max(1, ceil(values.shape[0] / max(size.height(), 1)))
        columns = max(1, ceil(values.shape[1] / max(size.width(), 1)))
        highest = _merge(np.fmax, values, rows, columns)
        if self.scale.diverging:
            lowest = _merge(np.fmin, values, rows, columns)
            highest = np.where(self.shares(highest) + self.shares(lowest) < 1, lowest, highest)
        return highest, rows, columns

    def legend_width(self, metrics: QFontMetricsF) -> float:
        texts = [*self._ticks().values(), MASKED * self.has_masked]
        return _BAR_WIDTH + GAP + max(map(metrics.horizontalAdvance, texts))

    def draw_legend(self, painter: QPainter, box: QRectF) -> None:
        """pyqtgraph's ColorBarItem would be a bitmap in SVG and PDF."""
        line, scheme = painter.fontMetrics().height(), self._scheme
        height = min(box.height() - 1.5 * line * self.has_masked, _BAR_HEIGHT + line)
        bar = QRectF(box.left(), box.top() + line / 2, _BAR_WIDTH, height - line)
        painter.fillRect(bar, self._map.getGradient(bar.bottomLeft(), bar.topLeft()))
        caption = QRectF(bar.right() + GAP, -line / 2, box.right() - bar.right() - GAP, line)
        for share, text in self._ticks().items():
            draw_text(
                painter, caption.translated(0, bar.bottom() - share * bar.height()), text, scheme.muted, LEFT
            )
        if self.has_masked:
            swatch = QRectF(bar.left(), bar.bottom() + line, _BAR_WIDTH, line - 2)
            draw_hatch(painter, swatch, scheme)
            draw_text(painter, caption.translated(0, swatch.center().y()), MASKED, scheme.muted, LEFT)

    def _ticks(self) -> dict[float, str]:
        """An end that some values pass says so."""
        low, high = self.scale.low, self.scale.high
        ends = {
            0.0: "≤" * self._is_clipped[0] + self.text(low),
            1.0: "≥" * self._is_clipped[1] + self.text(high),
        }
        middle = self.text(low + (high - low) * 0.5 ** (1 / self.scale.power))
        return ends if middle in ends.values() else {**ends, 0.5: middle}


def series_colours(figure: Figure, count: int, scheme: Colors) -> list[QColor]:
    """A list of colours is taken in turn, and a colour map from end to end."""
    palette = _hashable(figure.palette) or scheme.series
    colours = _colours(palette, False)[0]
    if len(palette) == 1 and not QColor.isValidColorName(palette[0]):
        return [colours.mapToQColor(share) for share in np.linspace(0, 0.85, count)]
    return [QColor(palette[at % len(palette)]) for at in range(count)]


def _hashable(palette: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, palette.split(",") if isinstance(palette, str) else palette)))


@cache
def _colours(palette: tuple[str, ...], blank_zero: bool) -> tuple[pg.ColorMap, NDArray[np.uint8]]:
    """With it [level, RGBA], which has one more level, transparent, for masked cells."""
    if all(map(QColor.isValidColorName, palette)):
        ramp = pg.ColorMap(None, list(map(QColor, ("white", *palette) if len(palette) == 1 else palette)))
    elif palette[0] in pg.colormap.listMaps():
        ramp = pg.colormap.get(palette[0])
    else:
        raise OutputError(
            "A palette is colours, such as white,navy, or viridis, magma, inferno, plasma or cividis."
        )
    ramp = ramp.getSubset(_SMALLEST_COUNT_SHADE, 1 - _SMALLEST_COUNT_SHADE) if blank_zero else ramp
    levels = ramp.getLookupTable(nPts=_LEVELS, alpha=True)
    return ramp, np.vstack([levels, [255, 255, 255, 0]]).astype(np.uint8)


def _merge(choose: np.ufunc, values: Floats, rows: int, columns: int) -> Floats:
    for step in (rows, columns):
        merged = values[::step].copy()
        for offset in range(1, step):
            others = values[offset::step]
            choose(merged[: len(others)], others, out=merged[: len(others)])
        values = merged.T
    return values
