"""What the window remembers between runs. It holds paths and sizes, never report text."""

from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path
from PySide6.QtCore import QByteArray, QSettings

from casescope.checkpoints.remembered import Remembered, settings_folder
from casescope.output import private_folder

_FILE, _MOST_RECENT = "settings.ini", 8


class Preferences:
    def __init__(self, folder: Path | None = None) -> None:
        """`folder` replaces the user's own folders."""
        self.workspaces = (folder or user_data_path("CaseScope", appauthor=False)) / "workspaces"
        """Where a review is kept until the user saves it somewhere else."""
        config = folder or settings_folder()
        with suppress(OSError):  # The names of opened files often hold a patient's.
            private_folder(config).joinpath(_FILE).touch()
            config.joinpath(_FILE).chmod(0o600)
        self.case_layers = Remembered(config)
        self._settings = QSettings(str(config / _FILE), QSettings.Format.IniFormat)

    def text(self, key: str, default: str = "") -> str:
        value = self._settings.value(key)
        return value if isinstance(value, str) and value else default

    def path(self, key: str) -> Path | None:
        return Path(text) if (text := self.text(key)) else None

    def layout(self, key: str) -> QByteArray:
        value = self._settings.value(f"layout/{key}")
        return value if isinstance(value, QByteArray) else QByteArray()

    def set(self, key: str, value: str | Path | None) -> None:
        self._settings.setValue(key, str(value or ""))
        self._settings.sync()

    def set_layout(self, key: str, state: QByteArray) -> None:
        self._settings.setValue(f"layout/{key}", state)
        self._settings.sync()

    def recent(self) -> list[Path]:
        return [Path(line) for line in self.text("recent").splitlines()]

    def add_recent(self, path: Path) -> None:
        paths = list(dict.fromkeys([path.resolve(), *self.recent()]))
        self.set("recent", "\n".join(map(str, paths[:_MOST_RECENT])))
