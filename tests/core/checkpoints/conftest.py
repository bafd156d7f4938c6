import shutil

import pytest


@pytest.fixture
def run_folder(data, tmp_path):
    """A copy, free to damage, of a run that FrESCO 0.2.4 wrote."""
    return shutil.copytree(data / "fresco/v024-cnn", tmp_path / "run")
