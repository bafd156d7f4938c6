"""Typed cells (of spreadsheets and Parquet) as the text that a CSV would hold."""

import math
from datetime import date, datetime, time

from casescope.readers.decoding import decode


def cell_text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case float() if math.isnan(value):
            return ""
        # An id in a column of floats is 12, not 12.0. From 2**53 on, it has lost digits and stays 1.2e+16.
        case float() if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date():
            return value.isoformat()
        case bytes():
            return value.decode("utf-8") if value.isascii() else decode(value, "A binary cell")
        case list():
            return "\n".join(map(cell_text, value))
    return str(value)
