"""The page and the type that every PDF shares, with an installed font for each character."""

import os
import unicodedata
from collections.abc import Sequence
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.platypus import Flowable, Paragraph, SimpleDocTemplate, Table

from casescope import __version__
from casescope.output import replacing

BASE_FONT, BOLD_FONT = "Helvetica", "Helvetica-Bold"
_UNDRAWN = "Characters that no installed font can draw are written as numbers, like [U+1F600]."
_UNSHAPED = "Right-to-left and joined scripts are set letter by letter from the left; read the original."

# TrueType fonts of wide coverage that come with Linux, Windows or macOS, in order of preference.
_FALLBACKS = (
    "dejavusans.ttf", "arial.ttf", "notosans-regular.ttf", "liberationsans-regular.ttf", "arial unicode.ttf",
    "wqy-microhei.ttc", "wqy-zenhei.ttc", "droidsansfallbackfull.ttf", "msyh.ttc", "msgothic.ttc",
    "malgun.ttf", "nirmala.ttf", "nirmala.ttc", "leelawui.ttf", "seguisym.ttf",
)  # fmt: skip
MARGIN = 18 * mm
WIDTH = A4[0] - 2 * MARGIN
MUTED = "#59636e"
BODY = ParagraphStyle("body", fontName=BASE_FONT, fontSize=9.5, leading=13.5)
SMALL = ParagraphStyle("small", BODY, fontSize=8, leading=11, textColor=colors.HexColor(MUTED))
BOLD = ParagraphStyle("bold", BODY, fontName=BOLD_FONT)
HEADING = ParagraphStyle("heading", BOLD, fontSize=11, spaceBefore=12, spaceAfter=4)
TITLE = ParagraphStyle("title", BOLD, fontSize=16, leading=21)
_RULES: Any = [
    ("LINEBELOW", (0, 0), (-1, -1), 0.4, colors.lightgrey),
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
    ("LEFTPADDING", (0, 0), (0, -1), 0),
]


@cache
def _installed() -> list[Path]:
    shared = ("/usr/share/fonts", "/usr/local/share/fonts", "/Library/Fonts", "/System/Library/Fonts")
    windows = Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts")
    folders = [*map(Path, shared), windows, Path("~/.local/share/fonts").expanduser()]
    found = {path.name.lower(): path for folder in folders for path in folder.rglob("*.[tT][tT]?")}
    return [found[name] for name in _FALLBACKS if name in found]


@cache
def _load(path: Path) -> TTFont | None:
    try:
        font = TTFont(f"casescope-{path.stem.replace(' ', '-')}", str(path))
    except (TTFError, OSError):  # Damaged, or its licence forbids embedding.
        return None
    pdfmetrics.registerFont(font)
    return font


class Typesetter:
    """Turns plain text into reportlab's paragraph markup."""

    def __init__(self) -> None:
        self._fonts: dict[str, str | None] = {}

    def text(self, text: str, style: ParagraphStyle = BODY) -> Paragraph:
        return Paragraph(self.markup(text), style)

    def table(self, rows: Sequence[Sequence[str]], shares: Sequence[float], heading: ParagraphStyle) -> Table:
        """The first row holds the headings, and `shares` divide the page's width."""
        cells = [[self.text(cell, BODY if at else heading) for cell in row] for at, row in enumerate(rows)]
        return Table(cells, [share * (WIDTH - 12) for share in shares], style=_RULES, repeatRows=1)

    def markup(self, text: str) -> str:
        parts = []
        for font, characters in groupby(text, self._font_for):
            run = escape("".join(each if font else f"[U+{ord(each):04X}]" for each in characters))
            parts.append(run if font in (BASE_FONT, None) else f'<font name="{font}">{run}</font>')
        return "".join(parts)

    def notices(self) -> list[str]:
        """What the reader should know about the text set so far."""
        is_unshaped = any(font and _needs_shaping(character) for character, font in self._fonts.items())
        return [_UNDRAWN] * (None in self._fonts.values()) + [_UNSHAPED] * is_unshaped

    def _font_for(self, character: str) -> str | None:
        if character not in self._fonts:
            self._fonts[character] = _find_font(character)
        return self._fonts[character]


def _find_font(character: str) -> str | None:
    if character.isspace() or (character.isprintable() and character.encode("cp1252", "ignore")):
        return BASE_FONT
    fonts = filter(None, map(_load, _installed())) if character.isprintable() else ()
    return next((font.fontName for font in fonts if font.face.charToGlyph.get(ord(character))), None)


def _needs_shaping(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL") or unicodedata.category(character) == "Mc"


def build(path: Path, title: str, story: list[Flowable], **on_pages: Any) -> None:
    settings: dict[str, Any] = {f"{side}Margin": MARGIN for side in ("left", "right", "top", "bottom")}
    settings |= {"title": title, "author": "", "subject": "", "creator": f"CaseScope {__version__}"}
    with replacing(path) as temporary:
        SimpleDocTemplate(str(temporary), pagesize=A4, **settings).build(story, **on_pages)
