"""What a review hands on. Each writer replaces its file atomically, and returns notices for the user."""

from pathlib import Path

from casescope.errors import OutputError
from casescope.exports.naaccr import write_naaccr
from casescope.exports.tables import case_rows, history_rows, write_table
from casescope.review.review import Review


def export_cases(review: Review, path: Path) -> list[str]:
    """A row for each case as .csv or .xlsx, or the signed-off cases as NAACCR .xml."""
    suffix = path.suffix.lower()
    if suffix == ".xml":
        return write_naaccr(review, path)
    if suffix not in (".csv", ".xlsx"):
        raise OutputError(f"Cannot tell a format from the name {path}. End it in .csv, .xlsx or .xml.")
    pending = len(review.cases) - len(review.summaries)
    notices = [f"The model has yet to code {pending:,} of {len(review.cases):,} cases."] if pending else []
    return notices + write_table(path, "Cases", case_rows(review))


def export_history(review: Review, path: Path, case_index: int | None = None) -> list[str]:
    """The history of one case or of all, as .csv or .xlsx."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise OutputError(f"Cannot write the history as {path}. End the name in .csv or .xlsx.")
    return write_table(path, "History", history_rows(review, case_index))
