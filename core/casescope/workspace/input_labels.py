"""The labels that came with the reports. Which cells are labels, and of what, depends on the model."""

import json
from typing import Any

from casescope.model_info import ModelInfo, Task
from casescope.readers.labels import label_columns, numbered_tasks, with_cells
from casescope.workspace.database import Database
from casescope.workspace.rows import DbRow


class InputLabels:
    """Use it inside the database's `reading` block."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._columns: dict[tuple[int, str], dict[str, int]] = {}
        self._numbered: dict[tuple[int, str], list[Task]] = {}

    def forget(self) -> None:
        """When a batch is stored: it may have been judged by a part, or have a removed one's number."""
        self._columns.clear()
        self._numbered.clear()

    def of_report(self, row: DbRow, model: ModelInfo | None) -> dict[str, str]:
        """Those that the reader found, and those in the columns that are named like the model's tasks."""
        batch = row[3]
        labels: dict[str, str] = json.loads(row[7])
        if batch is None or model is None:
            return labels
        if (batch, model.digest) not in self._columns:
            tasks = (task.name for task in model.tasks)
            self._columns[batch, model.digest] = label_columns(tasks, self._details(batch)["header"])
        columns = self._columns[batch, model.digest]
        return with_cells(labels, columns, json.loads(row[-1])) if columns.keys() - labels.keys() else labels

    def numbered(self, batch: int | None, model: ModelInfo | None) -> list[Task]:
        """The tasks whose labels in this batch are class numbers. Only the stored reports keep those."""
        if batch is None or model is None:
            return []
        if (batch, model.digest) not in self._numbered:
            labels = (json.loads(row[7]) for row in self._database.scan("reports", "WHERE batch = ?", batch))
            self._numbered[batch, model.digest] = numbered_tasks(model, self._details(batch)["name"], labels)
        return self._numbered[batch, model.digest]

    def _details(self, batch: int) -> Any:
        [(_, details)] = self._database.get("batches", "WHERE number = ?", batch)
        return json.loads(details)
