"""A case as a PDF: whole, with its words shaded by evidence, or summarized on one page."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import (
    CondPageBreak,
    Flowable,
    KeepInFrame,
    Paragraph,
    SimpleDocTemplate,
    Spacer,
    Table,
)

from casescope import __version__
from casescope.arrays import Ints
from casescope.cases import Report
from casescope.exports.case_summary import FINDING_HEADINGS, FOOTNOTE, TIMELINE_HEADINGS, OnePage
from casescope.exports.protection import protect_inputs
from casescope.model_info import task_title
from casescope.output import replacing
from casescope.results import WordEvidence, WordScores
from casescope.workspace.store import Workspace

# From weak to strong. A character's level counts from 1 in these, and is negative against the label.
_FOR = ("#e0ecf9", "#c1daf3", "#9cc4ec", "#74ade4")
_AGAINST = ("#fbebdb", "#f7d9b9", "#f2c08e", "#eca660")
_UNREAD = 99
# reportlab lays a paragraph out again for each page that it spans, so a very long line is cut into several.
_LINE = re.compile(r"[^\r\n]{1,3000}(?![^\s])|[^\r\n]{1,3000}|(?<=\n)\r?\n")
_PHRASES_LISTED = 6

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


def write_case_pdf(workspace: Workspace, index: int, path: Path, evidence: WordEvidence | None) -> list[str]:
    """With no `evidence`, the reports are printed unshaded. Returns notices for the user."""
    protect_inputs(workspace, path)
    pages = _CasePages(workspace, index, evidence)
    story = [*pages.summary(), *pages.evidence(), *pages.reports()]
    notices = pages.typesetter.notices()
    story[2:2] = [Paragraph(notice, SMALL) for notice in notices]
    build(path, "CaseScope case report", story, onFirstPage=pages.draw_footer, onLaterPages=pages.draw_footer)
    return notices if evidence else ["No model has read this case's words, so none are shaded.", *notices]


def write_summary_pdf(workspace: Workspace, page: OnePage, path: Path) -> list[str]:
    """Returns notices for the user."""
    protect_inputs(workspace, path)
    typesetter = Typesetter()
    text, table = typesetter.text, typesetter.table
    story = [
        text(page.title, BOLD),
        text(page.diagnosis, TITLE),
        Spacer(0, 4),
        text(page.standing),
        *(text(f"Warning: {each}", BOLD) for each in page.warnings),
        Spacer(0, 10),
        table([FINDING_HEADINGS, *page.findings], (0.15, 0.25, 0.18, 0.42), SMALL),
        text("Timeline", HEADING),
        table([TIMELINE_HEADINGS, *page.timeline], (0.15, 0.25, 0.6), SMALL),
        Spacer(0, 10),
        text(FOOTNOTE, SMALL),
    ]
    notices = typesetter.notices()
    story += [text(notice, SMALL) for notice in notices]
    build(path, "CaseScope case summary", [KeepInFrame(0, 0, story, mode="shrink")])
    return notices


class _CasePages:
    def __init__(self, workspace: Workspace, index: int, evidence: WordEvidence | None) -> None:
        self.typesetter = Typesetter()
        self._text = self.typesetter.text
        self._workspace, self._evidence = workspace, evidence
        self._case, self._status = workspace.cases[index], workspace.status(index)
        self._summary, self._model = workspace.summaries.get(index), workspace.model_of(index)

    def summary(self) -> Iterator[Flowable]:
        status, model = self._status, self._model
        yield self._text(f"Case {self._case.id}", TITLE)
        source = f"Model: {model.name} ({model.digest[:12]})" if model else "No model has been run"
        yield self._text(f"{self._workspace.name} · {source}", SMALL)
        yield Spacer(0, 8)
        signed = status.decision.sign_off
        by = f"signed off by {signed.reviewer} at {signed.time}" if signed else "not signed off"
        by += ", in bulk" * bool(signed and signed.bulk_threshold is not None)
        yield self._text(f"{status.state.capitalize()}; {by}", BOLD)
        warnings = [*status.doubts, *status.failed_checks, self._summary and self._summary.warning]
        yield from (self._text(f"Warning: {each}") for each in warnings if each)
        if status.decision.comment:
            yield self._text(f"Comment: {status.decision.comment}")
        yield Spacer(0, 6)
        yield self._codes()

    def evidence(self) -> Iterator[Flowable]:
        evidence = self._evidence
        if evidence is None:
            return
        subject = f"{task_title(evidence.task)}: {self._named(evidence.task, evidence.label)}"
        yield self._text(f"Evidence for {subject}", HEADING)
        legend = map(_shaded, ("for", "weakly for", "weakly against", "against"), (4, 1, -1, -4))
        yield Paragraph(f"Shading, on one scale for the whole case: {' &nbsp; '.join(legend)}", BODY)
        yield Spacer(0, 3)
        for phrase in evidence.phrases[:_PHRASES_LISTED]:
            words = self._case.reports[phrase.report].text[phrase.start : phrase.end]
            yield self._text(f"{phrase.score:+.2f} “{words}” (report {phrase.report + 1})")

    def reports(self) -> Iterator[Flowable]:
        scores = self._evidence.reports if self._evidence else (None,) * len(self._case.reports)
        full_shade = self._evidence.full_shade if self._evidence else 0
        for position, (report, words) in enumerate(zip(self._case.reports, scores, strict=True), start=1):
            parts = [f"Report {position} of {len(scores)}", report.title, report.date, report.id]
            yield CondPageBreak(25 * mm)
            yield self._text(" · ".join(filter(None, parts)), HEADING)
            if words is not None and words.unread_from is not None:
                yield self._text("The model did not read the end of this report, which is in grey.", SMALL)
            if not report.text.strip():
                yield self._text("This report has no text.", SMALL)
            yield from self._lines(report, _levels(report, words, full_shade))

    def draw_footer(self, canvas: Canvas, document: SimpleDocTemplate) -> None:
        footer = self._text(f"Case {self._case.id[:80]} · page {canvas.getPageNumber()}", SMALL)
        footer.wrapOn(canvas, document.width, MARGIN)
        footer.drawOn(canvas, MARGIN + 6, MARGIN / 2)

    def _codes(self) -> Table:
        answers, final = self._summary.answers if self._summary else {}, self._status.decision.values
        rows = [("Task", "Model's suggestion", "Probability", "Final value")]
        for task in {**answers, **final}:
            suggestion = probability = ""
            if answer := answers.get(task):
                suggestion = f"none ({answer.flag})" if answer.flag else self._named(task, answer.label)
                probability = "" if answer.flag else f"{min(answer.probability, 0.999):.1%}"
            value = (self._named(task, final[task]) or "left blank") if task in final else ""
            rows.append((task_title(task), suggestion, probability, value))
        return self.typesetter.table(rows, (0.17, 0.35, 0.14, 0.34), BOLD)

    def _lines(self, report: Report, levels: Ints) -> Iterator[Flowable]:
        for line in _LINE.finditer(report.text):
            if line[0].isspace():
                yield Spacer(0, BODY.leading / 2)
                continue
            runs, start = [], line.start()
            for level, characters in groupby(levels[line.start() : line.end()].tolist()):
                end = start + len(list(characters))
                runs.append(_shaded(self.typesetter.markup(report.text[start:end]), level))
                start = end
            yield Paragraph("".join(runs), BODY)

    def _named(self, task: str, label: str) -> str:
        return f"{label} {self._workspace.label_name(task, label)}".strip()


def _levels(report: Report, words: WordScores | None, full_shade: float) -> Ints:
    """[character]: how to shade it."""
    levels = np.zeros(len(report.text), dtype=np.int8)
    if words is not None:
        steps = np.rint(np.clip(words.scores / (full_shade or 1), -1, 1) * len(_FOR))
        for (start, end), level in zip(words.spans, steps, strict=True):
            levels[start:end] = level
        if words.unread_from is not None:
            levels[words.unread_from :] = _UNREAD
    return levels


def _shaded(markup: str, level: int) -> str:
    if level == _UNREAD:
        return f'<font color="{MUTED}">{markup}</font>'
    if level < 0:  # Underlined too, for a print in black and white.
        return f'<font backColor="{_AGAINST[-level - 1]}"><u>{markup}</u></font>'
    return f'<font backColor="{_FOR[level - 1]}">{markup}</font>' if level else markup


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
