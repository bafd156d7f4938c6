import csv

import pytest

from casescope.readers.options import ReadOptions
from casescope.readers.read import read_input


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes under a name, and reads them with the given options."""

    def save_and_read(content, name="reports.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_input(path, ReadOptions(**options))

    return save_and_read


@pytest.fixture(scope="session")
def texts():
    """An import as {case id: its reports' texts, in order}."""
    return lambda imported: {case.id: [report.text for report in case.reports] for case in imported.cohort}


@pytest.fixture(scope="session")
def notes():
    return lambda imported: [(note.number, note.kind) for note in imported.rows]


@pytest.fixture(scope="session")
def sample(data):
    return data / "readers" / "registry.csv"


@pytest.fixture
def rows(sample):
    """The sample's header and rows."""
    with sample.open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream))


@pytest.fixture(scope="session")
def clean(sample):
    """The cases that every other saving of the sample must give."""
    return read_input(sample).cohort.cases
