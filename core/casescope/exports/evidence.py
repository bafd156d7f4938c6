"""Which evidence shades a case's PDF. Importing this loads neither torch nor the PDF library."""

from casescope.explain.contributions import Question
from casescope.model_info import REPORTABLE_TASK, SITE_TASK
from casescope.results import NOT_REPORTABLE
from casescope.workspace.store import Workspace
from casescope_resources import RETIRED_MODELS


def evidence_question(workspace: Workspace, index: int, task: str | None = None) -> Question | None:
    """About the stored answer to `task`, else to the site. None if the model reads no words of this case."""
    model = workspace.model_of(index)
    if model is None or model.digest in RETIRED_MODELS or not model.reads_text_of(workspace.cases[index]):
        return None
    if task:
        return Question(model.task(task).name)
    names, summary = [each.name for each in model.tasks], workspace.summaries.get(index)
    task = SITE_TASK if SITE_TASK in names else names[0]
    return Question(REPORTABLE_TASK if summary and summary.answers[task].flag == NOT_REPORTABLE else task)
