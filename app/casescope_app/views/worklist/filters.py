"""The search box, the few filters in view, and the menu of the others."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QButtonGroup, QLineEdit, QMenu, QWidget

from casescope.workspace.listing import Trait
from casescope.workspace.query import TO_CHECK, TO_DO, Column, Query, Scope
from casescope.workspace.store import Batch
from casescope_app.control.selection import Presentation
from casescope_app.widgets import plain, theme
from casescope_app.widgets.layouts import column, fill, row
from casescope_app.widgets.rows import ENTER

LEAST_SURE = "Least confident first"
_CHIPS = {False: ("To do", "Check", "All"), True: ("Wrong", "Context", "All")}
_SHOWN = {
    "All": (),
    "To do": TO_DO,
    "Check": TO_CHECK,
    "Wrong": (Trait.DIFFERS_FROM_LABEL,),
    "Context": (Trait.CHANGED_BY_CONTEXT,),
}
# Under each name that a workspace keeps it by, a menu's title and its options. The first is the usual one.
_MENUS: dict[str, tuple[str, dict[str, Any]]] = {
    "state": ("Show", _SHOWN | {each.value: (each,) for each in Trait}),
    "confidence": (
        "Confidence",
        {
            "Any": None,
            **{f"Below {top}%": (0.0, top / 100) for top in (50, 70, 90, 97)},
            "97% or more": (0.97, float("inf")),
        },
    ),
    "batch": ("Batch", {"All batches": None}),
    "scope": ("Search in", {each.value: each for each in Scope}),
    "order": (
        "Sort by",
        {
            "Arrival": (None, False),
            LEAST_SURE: (Column.WEAKEST, False),
            "Most confident first": (Column.WEAKEST, True),
            "Case id": (Column.ID, False),
            "Diagnosis": (Column.DIAGNOSIS, False),
            "The selected task's code": (Column.CODE, False),
            "Most reports first": (Column.REPORTS, True),
            "State": (Column.STATE, False),
        },
    ),
}


class Filters(QWidget):
    changed = Signal()
    typed = Signal()
    search_finished = Signal()
    """Enter or Down in the search box: the user wants to go on to the list."""

    def __init__(self) -> None:
        super().__init__()
        self.presentation = Presentation()
        self._options = {name: dict(options) for name, (_, options) in _MENUS.items()}
        self.chosen = {name: next(iter(options)) for name, options in self._options.items()}
        self.search = plain.styled(QLineEdit(placeholderText="Search", clearButtonEnabled=True), "search")
        self.search.addAction(theme.icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)
        self.search.setAccessibleName("Search the cases")
        self.search.setToolTip('Ids, codes and text. A case must hold every word. Put a "phrase" in quotes.')
        self.search.installEventFilter(self)
        self.menu = QMenu(self)
        self.submenus = {name: self.menu.addMenu(title) for name, (title, _) in _MENUS.items()}
        self.chips = [plain.tool("", role="chip") for _ in _CHIPS[False]]
        self._group = QButtonGroup(self, exclusive=False)
        for number, chip in enumerate(self.chips):
            chip.setCheckable(True)
            chip.setMinimumWidth(1)  # Large counts must not widen the list.
            self._group.addButton(chip, number)
        self.others = plain.Elided("muted")
        chips = row(*self.chips, None)
        chips.setSpacing(4)
        more = plain.tool("Filter and sort", self.menu, icon="tune-variant")
        fill(self, column(row((self.search, 1), more), chips, self.others), 0)
        self.search.textChanged.connect(self.typed)
        self.menu.aboutToShow.connect(self._refill)
        self.menu.triggered.connect(self._choose_action)
        self._group.idClicked.connect(self._choose_chip)

    @property
    def has_batches(self) -> bool:
        return len(self._options["batch"]) > 2

    @property
    def counted(self) -> list[tuple[Trait, ...]]:
        return [_SHOWN[name] for name in _CHIPS[self.presentation.for_research][:-1]]

    def choose(self, name: str, option: str) -> None:
        self.chosen[name] = option
        self.changed.emit()

    def show_counts(self, counts: Sequence[int]) -> None:
        names = _CHIPS[self.presentation.for_research]
        for chip, name, count in zip(self.chips, names, counts, strict=True):
            chip.setText(f"{name} {count if count < 1000 else f'{count // 1000}k'}")
            chip.setChecked(name == self.chosen["state"])
        usual = {*names, *(next(iter(options)) for options in self._options.values())}
        others = [text for text in self.chosen.values() if text not in usual]
        self.others.setText(" · ".join(others))
        self.others.setVisible(bool(others))

    def offer_batches(self, batches: Sequence[Batch]) -> None:
        """The latest first. Emits nothing."""
        self._options["batch"] = options = dict(_MENUS["batch"][1])
        for batch in reversed(batches):
            day = f", {datetime.fromisoformat(batch.time).astimezone().date()}" if batch.time else ""
            options[f"Batch {batch.number}{day}: {batch.name}"] = batch.number
        self.restore(self.settings())

    def query(self, task: str) -> Query:
        """In Research, confidence is the selected task's. In Review, it is the weakest field's."""
        traits, confidence, batch, scope, (order, descending) = (
            self._options[name][text] for name, text in self.chosen.items()
        )
        is_by_task = self.presentation.for_research
        order = Column.CONFIDENCE if is_by_task and order == Column.WEAKEST else order
        task *= is_by_task or order == Column.CODE
        return Query(
            task, self.search.text(), scope, traits, confidence, batch, sort_by=order, descending=descending
        )

    def settings(self) -> dict[str, Any]:
        return {"search": self.search.text(), **self.chosen}

    def restore(self, settings: Mapping[str, Any]) -> None:
        """Show `settings`, with the usual ones for any that are missing. Emits nothing."""
        self.blockSignals(True)
        self.search.setText(str(settings.get("search", "")))
        self.blockSignals(False)
        for name, options in self._options.items():
            self.chosen[name] = text if (text := str(settings.get(name))) in options else next(iter(options))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        key = event.key() if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress else None
        if key == Qt.Key.Key_Escape:
            self.search.clear()
        elif key in (*ENTER, Qt.Key.Key_Down):
            self.search_finished.emit()
        return key in (*ENTER, Qt.Key.Key_Down, Qt.Key.Key_Escape)

    def _refill(self) -> None:
        for name, menu in self.submenus.items():
            menu.clear()
            for text in (each for each in self._options[name] if each not in ("Wrong", "Context")):
                action = menu.addAction(plain.caption(text))
                action.setData([name, text])
                action.setCheckable(True)
                action.setChecked(text == self.chosen[name])

    def _choose_action(self, action: QAction) -> None:
        self.choose(*action.data())

    def _choose_chip(self, number: int) -> None:
        self.choose("state", _CHIPS[self.presentation.for_research][number])
