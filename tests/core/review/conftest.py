from contextlib import closing

import pytest

from tests.core.review import samples


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.casescope"


@pytest.fixture
def review(path):
    with closing(samples.coded_review(path)) as review:
        yield review
