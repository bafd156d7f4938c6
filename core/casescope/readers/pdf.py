"""The text layer of a PDF."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from casescope import limits
from casescope.errors import InputError
from casescope.readers.request import Request, refusing_damage

PDF_MAGIC = b"%PDF-"
SCAN = "is a scan with no text layer"


@dataclass(frozen=True)
class PdfText:
    text: str = field(repr=False)
    """Stops early once it is longer than a report may be."""
    pages_without_text: tuple[int, ...]


def read_pdf(path: Path, request: Request) -> PdfText:
    from pypdf import PdfReader

    # Its warnings about damaged files quote their content.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages: list[str] = []
    length = 0
    with path.open("rb") as stream, refusing_damage(path.name, "PDF"):
        reader = PdfReader(stream)
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError(f"{path.name} needs a password. Save a copy without one.")
        for page in reader.pages:
            if path == request.path:
                request.advance(len(pages) / len(reader.pages))
            pages.append(page.extract_text().encode("utf-8", "replace").decode().strip())
            length += len(pages[-1])
            if length > limits.MAX_REPORT_CHARACTERS:
                break
    blank = tuple(number for number, text in enumerate(pages, 1) if not text)
    return PdfText("\n\n".join(filter(None, pages)), blank)
