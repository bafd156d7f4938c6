"""The one place where Python's offsets, Qt's document positions and the pixels of a text meet."""

from collections.abc import Callable, Iterator
from typing import cast

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF
from PySide6.QtGui import QTextCursor, QTextLine
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from casescope.arrays import Ints

ScreenLine = tuple[QTextLine, int, QPointF]
"""With the document position and the corner of its paragraph."""


def document_positions(text: str) -> Ints:
    """[len(text) + 1]: the position, in a document holding `text`, of each code-point offset.

    Qt counts UTF-16 units, and folds CRLF into one position.
    """
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    widths = np.where(code_points > 0xFFFF, 2, 1)
    widths[1:][(code_points[:-1] == ord("\r")) & (code_points[1:] == ord("\n"))] = 0
    return np.concatenate([[0], np.cumsum(widths)])


def visible_lines(editor: QPlainTextEdit | QTextEdit) -> Iterator[ScreenLine]:
    """Marks are painted and not set as formats, so only those in view cost anything."""
    block, height = editor.cursorForPosition(QPoint(0, 0)).block(), editor.viewport().height()
    while block.isValid():
        start, layout = editor.cursorRect(QTextCursor(block)), block.layout()
        if start.top() > height or not layout.lineCount():
            return
        first = layout.lineAt(0)
        corner = QPointF(start.left() - _x(first, 0), start.top() - first.y())
        for line in map(layout.lineAt, range(layout.lineCount())):
            if -line.height() <= corner.y() + line.y() <= height:
                yield line, block.position(), corner
        block = block.next()


def boxes(positions: Ints, line: QTextLine, paragraph: int, corner: QPointF) -> Iterator[tuple[int, QRectF]]:
    """Each of the marks [mark, 2] that is on this line, with its box. Both columns must ascend."""
    start, top = paragraph + line.textStart(), corner.y() + line.y()
    end = start + line.textLength()
    for mark in range(positions[:, 1].searchsorted(start, "right"), positions[:, 0].searchsorted(end)):
        first, last = positions[mark].tolist()
        # In right-to-left text the edges swap. An invisible character still gets a sliver.
        left, right = sorted((_x(line, max(first, start) - paragraph), _x(line, min(last, end) - paragraph)))
        yield mark, QRectF(corner.x() + left, top, right - left or 2, line.height())


def _x(line: QTextLine, position: int) -> float:
    """PySide returns (x, position), whatever its stubs say."""
    return cast(Callable[[int], tuple[float, int]], line.cursorToX)(position)[0]
