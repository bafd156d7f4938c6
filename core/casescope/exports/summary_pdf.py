"""The one-page case summary as a PDF."""

from pathlib import Path

from reportlab.platypus import KeepInFrame, Spacer

from casescope.exports.case_summary import FINDING_HEADINGS, FOOTNOTE, TIMELINE_HEADINGS, OnePage
from casescope.exports.pdf_layout import BOLD, HEADING, SMALL, TITLE, Typesetter, build
from casescope.exports.protection import protect_inputs
from casescope.workspace.store import Workspace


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
