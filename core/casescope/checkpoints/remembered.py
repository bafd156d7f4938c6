"""What a user said of a case layer whose file does not say it. Importing this does not import torch."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from casescope.errors import OutputError
from casescope.output import private_folder, replacing_text


def settings_folder() -> Path:
    return user_config_path("CaseScope", appauthor=False)


@dataclass(frozen=True)
class Remembered:
    """By the digest of the weights, so it follows a file that is renamed and not one that is retrained."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "case-layers.json"

    def recall(self, digest: str) -> dict[str, Any]:
        found = self._all().get(digest)
        return found if isinstance(found, dict) else {}

    def keep(self, digest: str, settings: dict[str, Any]) -> None:
        """Where nothing can be written, the user is asked again next time."""
        if self.recall(digest) != settings:
            with suppress(OSError, OutputError):
                private_folder(self.folder)
                with replacing_text(self.path) as stream:
                    json.dump(self._all() | {digest: settings}, stream, indent=1)

    def _all(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.path.read_bytes()))
        except (OSError, TypeError, ValueError):
            return {}
