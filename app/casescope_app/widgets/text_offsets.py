"""The one place where Python's offsets and Qt's document positions meet."""

import numpy as np

from casescope.arrays import Ints


def document_positions(text: str) -> Ints:
    """[len(text) + 1]: the position, in a document holding `text`, of each code-point offset.

    Qt counts UTF-16 units, and folds CRLF into one position.
    """
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    widths = np.where(code_points > 0xFFFF, 2, 1)
    widths[1:][(code_points[:-1] == ord("\r")) & (code_points[1:] == ord("\n"))] = 0
    return np.concatenate([[0], np.cumsum(widths)])
