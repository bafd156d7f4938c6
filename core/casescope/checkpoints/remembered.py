"""What a user said of a checkpoint that does not say it. Importing this does not import torch."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from casescope.errors import OutputError
from casescope.model_source import ModelHints
from casescope.options import Option, options_of
from casescope.output import private_folder, replacing_text

_NEVER_KEPT = ("checkpoint", "layer", "no_encoder")
_GOING_WITH = {
    ("encoder", "no_encoder"): ("encoder", "pooling", "normalize", "max_words"),
    ("heads", "forward_mask"): ("alignment", "hard"),
    ("labels",): ("tasks",),
}


def settings_folder() -> Path:
    return user_config_path("CaseScope", appauthor=False)


@dataclass(frozen=True)
class Remembered:
    """By the digest of the weights, so it follows a file that is renamed and not one that is retrained."""

    folder: Path
    recalls: bool = True
    """Otherwise what is given replaces all that was."""

    @property
    def path(self) -> Path:
        return self.folder / "case-layers.json"

    def recall(self, digest: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """What is not `given` anew, and still applies."""
        found, options = self._all().get(digest) if self.recalls else None, options_of(ModelHints)
        known = {
            name: value
            for name, value in (found.items() if isinstance(found, dict) else ())
            if name in options and name not in _NEVER_KEPT and _fits(options[name], value)
        }
        for lead, followers in _GOING_WITH.items():
            if any(given.get(name, known.get(name)) != known.get(name) for name in lead):
                known = {name: value for name, value in known.items() if name not in followers}
        return {name: value for name, value in known.items() if name not in given}

    def keep(self, digest: str, settings: dict[str, Any]) -> None:
        """Where nothing can be written, the user is asked again next time."""
        settings = {name: value for name, value in settings.items() if name not in _NEVER_KEPT}
        if self._all().get(digest, {}) != settings:
            with suppress(OSError, OutputError):
                private_folder(self.folder)
                with replacing_text(self.path) as stream:
                    json.dump(self._all() | {digest: settings}, stream, indent=1)

    def _all(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.path.read_bytes()))
        except (OSError, TypeError, ValueError):
            return {}


def _fits(option: Option, value: Any) -> bool:
    if option.kind is Path:
        return isinstance(value, str) and Path(value).exists()
    return type(value) is (list if option.is_list else option.kind) and (
        not option.choices or value in option.choices
    )
