from dataclasses import replace
from pathlib import Path

import pytest

from casescope.model_source import ModelSource
from casescope_app.control.session import choose_model
from casescope_resources import RETIRED_MODELS
from tests.core.workspace.samples import MODEL, OTHER_MODEL

RETIRED, DEFAULT, FILE = replace(MODEL, digest=min(RETIRED_MODELS)), ModelSource(), ModelSource(Path("m.pt"))


@pytest.mark.parametrize(
    ("stored", "loaded", "source", "asker", "is_loading", "choice"),
    [
        (None, None, DEFAULT, "nobody", False, "load"),
        (None, None, DEFAULT, "nobody", True, "wait"),
        (None, MODEL, FILE, "nobody", False, "use"),
        (MODEL, MODEL, FILE, "nobody", True, "use"),
        (MODEL, OTHER_MODEL, FILE, "nobody", False, "load"),
        (MODEL, OTHER_MODEL, FILE, "workspace", True, "wait"),
        (MODEL, OTHER_MODEL, FILE, "workspace", False, "offer"),
        (MODEL, OTHER_MODEL, FILE, "user", True, "wait"),
        (MODEL, OTHER_MODEL, FILE, "user", False, "use"),
        (RETIRED, MODEL, DEFAULT, "workspace", False, "use"),
        (RETIRED, MODEL, FILE, "nobody", False, "load"),
        (RETIRED, MODEL, ModelSource(is_in_memory=True), "nobody", False, "load"),
    ],
)
def test_which_model_a_workspace_gets(stored, loaded, source, asker, is_loading, choice):
    assert choose_model(stored, loaded, source, asker, is_loading) == choice
