"""What a review hands on. Each writer replaces its file atomically, and returns notices for the user."""

from pathlib import Path

from casescope.errors import OutputError
from casescope.explain.contributions import Question
from casescope.exports.case_table import CaseTable
from casescope.exports.naaccr import write_naaccr
from casescope.exports.protection import protect_inputs
from casescope.exports.tables import history_rows, write_cases, write_table
from casescope.model_info import REPORTABLE_TASK, SITE_TASK
from casescope.results import NOT_REPORTABLE
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace
from casescope_resources import RETIRED_MODELS


def export_cases(
    workspace: Workspace, path: Path, *, only_changed: bool = False, for_excel: bool = False
) -> list[str]:
    """A row for each case as .csv or .xlsx, or the signed-off cases as NAACCR .xml."""
    protect_inputs(workspace, path)
    suffix = path.suffix.lower()
    if suffix == ".xml":
        return write_naaccr(workspace, path, only_changed=only_changed)
    if only_changed:
        raise OutputError(f"Only NAACCR XML can hold just what is new or changed. End {path} in .xml.")
    if suffix not in (".csv", ".xlsx"):
        raise OutputError(f"Cannot tell a format from the name {path}. End it in .csv, .xlsx or .xml.")
    pending = len(workspace.indices(Trait.WAITING))
    notices = [f"The model has yet to code {pending:,} of {len(workspace.cases):,} cases."] if pending else []
    return notices + write_cases(path, CaseTable(workspace), for_excel=for_excel)


def export_history(
    workspace: Workspace, path: Path, case_index: int | None = None, *, for_excel: bool = False
) -> list[str]:
    """The history of one case or of all, as .csv or .xlsx."""
    protect_inputs(workspace, path)
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise OutputError(f"Cannot write the history as {path}. End the name in .csv or .xlsx.")
    return write_table(path, "History", history_rows(workspace, case_index), for_excel=for_excel)


def evidence_question(workspace: Workspace, index: int, task: str | None = None) -> Question | None:
    """What shades a PDF: the stored answer to `task`, else to the site. None if the model reads no words."""
    model = workspace.model_of(index)
    if model is None or model.digest in RETIRED_MODELS or not model.reads_text_of(workspace.cases[index]):
        return None
    if task:
        return Question(model.task(task).name)
    names, summary = [each.name for each in model.tasks], workspace.summaries.get(index)
    task = SITE_TASK if SITE_TASK in names else names[0]
    return Question(REPORTABLE_TASK if summary and summary.answers[task].flag == NOT_REPORTABLE else task)
