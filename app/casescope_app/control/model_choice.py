"""Which model a workspace gets."""

from typing import Literal

from casescope.model_info import ModelInfo
from casescope.model_source import ModelSource

Asker = Literal["nobody", "user", "workspace"]
"""Who asked for the model that was last loaded, or is loading."""


def choose_model(
    stored: ModelInfo | None, loaded: ModelInfo | None, source: ModelSource, asker: Asker, is_loading: bool
) -> Literal["use", "load", "offer", "wait"]:
    """Use the `loaded` one, which came from `source`; load the workspace's own; offer to recode; or wait.

    Only a model that the user asked for, or a newer default model, replaces the one that coded a workspace.
    """
    if asker == "user":
        return "wait" if is_loading or loaded is None else "use"
    if loaded and (stored is None or stored.digest == loaded.digest or source.succeeds(stored)):
        return "use"
    if asker == "workspace":
        return "offer" if loaded and not is_loading else "wait"
    return "wait" if is_loading and stored is None else "load"
