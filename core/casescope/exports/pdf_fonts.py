"""Finds an installed font for each character of a PDF, and tells of those that have none."""

import os
import unicodedata
from collections.abc import Iterator
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont

BASE_FONT, BOLD_FONT = "Helvetica", "Helvetica-Bold"

# TrueType fonts of wide coverage that come with Linux, Windows or macOS, in order of preference.
_FALLBACKS = (
    "dejavusans.ttf", "arial.ttf", "notosans-regular.ttf", "liberationsans-regular.ttf", "arial unicode.ttf",
    "wqy-microhei.ttc", "wqy-zenhei.ttc", "droidsansfallbackfull.ttf", "msyh.ttc", "msgothic.ttc",
    "malgun.ttf", "nirmala.ttf", "nirmala.ttc", "leelawui.ttf", "seguisym.ttf",
)  # fmt: skip


def _font_folders() -> list[Path]:
    folders = ("/usr/share/fonts", "/usr/local/share/fonts", "/Library/Fonts", "/System/Library/Fonts")
    windows = Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts")
    return [*map(Path, folders), windows, Path("~/.local/share/fonts").expanduser()]


@cache
def _installed() -> list[Path]:
    found = {path.name.lower(): path for folder in _font_folders() for path in folder.rglob("*.[tT][tT]?")}
    return [found[name] for name in _FALLBACKS if name in found]


@cache
def _load(path: Path) -> TTFont | None:
    try:
        font = TTFont(f"casescope-{path.stem.replace(' ', '-')}", str(path))
    except (TTFError, OSError):  # Damaged, or its licence forbids embedding.
        return None
    pdfmetrics.registerFont(font)
    return font


def _fallback_fonts() -> Iterator[TTFont]:
    return filter(None, map(_load, _installed()))


class Typesetter:
    """Turns plain text into reportlab's paragraph markup."""

    def __init__(self) -> None:
        self._fonts: dict[str, str | None] = {}

    def markup(self, text: str) -> str:
        parts = []
        for font, characters in groupby(text, self._font_for):
            run = "".join(characters)
            if font is None:
                parts += [f"[U+{ord(character):04X}]" for character in run]
            else:
                parts.append(
                    escape(run) if font == BASE_FONT else f'<font name="{font}">{escape(run)}</font>'
                )
        return "".join(parts)

    def notices(self) -> list[str]:
        """What the reader should know about the text set so far."""
        notices = []
        if None in self._fonts.values():
            notices.append(
                "Characters that no installed font can draw are written as numbers, like [U+1F600]."
            )
        if any(font and _needs_shaping(character) for character, font in self._fonts.items()):
            notices.append(
                "Right-to-left and joined scripts are set letter by letter from the left; read the original."
            )
        return notices

    def _font_for(self, character: str) -> str | None:
        if character not in self._fonts:
            self._fonts[character] = _find_font(character)
        return self._fonts[character]


def _find_font(character: str) -> str | None:
    if character.isspace() or (character.isprintable() and character.encode("cp1252", "ignore")):
        return BASE_FONT
    if not character.isprintable():
        return None
    return next(
        (font.fontName for font in _fallback_fonts() if font.face.charToGlyph.get(ord(character))), None
    )


def _needs_shaping(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL") or unicodedata.category(character) == "Mc"
