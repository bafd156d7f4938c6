import pytest

from casescope.oncology.codes import CodeBook


@pytest.fixture(scope="session")
def codes(data):
    return CodeBook.load(data / "review" / "codes")
