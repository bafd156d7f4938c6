"""No export replaces what its workspace was made from."""

from pathlib import Path

from casescope.output import refuse_to_overwrite
from casescope.workspace.store import Workspace


def protect_inputs(workspace: Workspace, output: Path | None) -> None:
    if output is None:
        return
    # A workspace of format 1 kept only its input's name, so any file of that name is spared.
    inputs = [
        Path(batch.path) if batch.path else output.with_name(batch.name)
        for batch in workspace.batches()
        if batch.path or (batch.name == output.name and output.exists())
    ]
    refuse_to_overwrite(output, workspace.database.path, workspace.model_source.path, *inputs)
