"""The menu bar, built from the table of actions."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from casescope_app.actions import MENUS, Action, Entry, Menu, Parts


class Menus(QObject):
    def __init__(self, window: Parts) -> None:
        super().__init__(window)
        self._window = window
        self._actions: dict[QAction, Action] = {}
        self._menus: dict[QMenu, Menu] = {}
        for entry in MENUS:
            window.menuBar().addMenu(self._menu(entry))
        self.refresh()

    def action(self, action_id: str) -> QAction:
        return next(shown for shown, action in self._actions.items() if action.id == action_id)

    def submenu(self, title: str) -> QMenu:
        return next(menu for menu, entry in self._menus.items() if entry.title.replace("&", "") == title)

    def refresh(self) -> None:
        for shown, action in self._actions.items():
            shown.setEnabled(bool(action.enabled(self._window)))
            if action.checked is not None:
                shown.setChecked(bool(action.checked(self._window)))
        for menu, entry in self._menus.items():
            menu.menuAction().setVisible(bool(entry.shown(self._window)))

    def _menu(self, entry: Menu) -> QMenu:
        self._menus[menu := QMenu(entry.title, self._window)] = entry
        menu.aboutToShow.connect(self._refill if callable(entry.entries) else self.refresh)
        for each in () if callable(entry.entries) else entry.entries:
            self._add(menu, each)
        return menu

    def _add(self, menu: QMenu, entry: Entry) -> None:
        if entry is None:
            menu.addSeparator()
        elif isinstance(entry, Menu):
            menu.addMenu(self._menu(entry))
        else:
            shown = QAction(entry.title, menu, checkable=entry.checked is not None)
            shown.setShortcuts([QKeySequence(key) for key in entry.keys_on()])
            # A key held down must not sign off a row of cases unseen.
            shown.setAutoRepeat(not entry.id.startswith(("accept", "not_reportable")))
            shown.triggered.connect(self._run)
            menu.addAction(shown)
            self._actions[shown] = entry

    def _refill(self) -> None:
        if isinstance(menu := self.sender(), QMenu) and callable(entries := self._menus[menu].entries):
            for shown in menu.actions():
                self._actions.pop(shown, None)
            menu.clear()
            for entry in entries(self._window):
                self._add(menu, entry)
            self.refresh()

    def _run(self) -> None:
        if isinstance(shown := self.sender(), QAction):
            self._actions[shown].run(self._window)
            self.refresh()
