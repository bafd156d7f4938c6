import pytest
from PySide6.QtWidgets import QApplication


@pytest.fixture(autouse=True)
def usual_palette(qapp):
    """A theme's palette is the whole application's."""
    palette = QApplication.palette()
    yield
    QApplication.setPalette(palette)
