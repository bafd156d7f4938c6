"""Paths of the files that ship with CaseScope."""

from pathlib import Path

_FOLDER = Path(__file__).parent

DEFAULT_MODEL = _FOLDER / "default-model.safetensors"
RETIRED_MODELS = {
    "65e902e98280dbcff7e199d41192ba465aa4e92f416f06c7460b4fe983a92652",
    "9828627cb0a321fece66e6419375641d0afbf80b6a1fa0cc61bd7cdd635c7e83",
}
"""The digests of earlier releases' default models. Workspaces keep their answers."""
DEFAULT_SUMMARIZER = _FOLDER / "default-summarizer.safetensors"
SAMPLE_CASES = _FOLDER / "sample-cases.csv"
# A wheel has its own copy of docs/.
MANUAL = _FOLDER / "manual" if (_FOLDER / "manual").is_dir() else _FOLDER.parents[1] / "docs"
ICON = _FOLDER / "icon.svg"
STYLE_SHEET = _FOLDER / "theme.qss"
CODE_NAMES = _FOLDER / "code-names.csv"
"""One name for each code, from ICD-O-3 (WHO and IARC) and NCI SEER's lookup files, as published by IMS.
code-names.LICENSE beside it holds IMS's notice."""
