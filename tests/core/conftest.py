from contextlib import closing

import pytest

from casescope.oncology.codes import CodeBook
from tests.core.workspace import samples


@pytest.fixture(scope="session")
def codes(data):
    return CodeBook.load(data / "workspace" / "codes")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.casescope"


@pytest.fixture
def review(path):
    with closing(samples.coded_review(path)) as review:
        yield review
