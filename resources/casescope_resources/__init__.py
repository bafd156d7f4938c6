"""Paths of the files that ship with CaseScope."""

from pathlib import Path

_FOLDER = Path(__file__).parent

DEFAULT_MODEL = _FOLDER / "default-model.safetensors"
DEFAULT_SUMMARIZER = _FOLDER / "default-summarizer.safetensors"
SAMPLE_CASES = _FOLDER / "sample-cases.csv"
ICON = _FOLDER / "icon.svg"
