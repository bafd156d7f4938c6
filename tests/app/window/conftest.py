import gc

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from tests.app.window.driver import Driver


@pytest.fixture
def launch(qtbot, tmp_path):
    """Starts windows that share one user's preferences, and checks that none leaves a widget behind."""
    gc.collect()
    gc.freeze()  # Else each collection would scan torch and every library that the tests have imported.
    before, drivers = set(QApplication.topLevelWidgets()), []

    def start(*arguments, settle=True, arrangement=None, **options):
        drivers.append(Driver(qtbot, tmp_path / "user", arrangement))
        drivers[-1].session.start(*arguments, **{"device": "cpu", **options})
        if settle:
            drivers[-1].settle()
        return drivers[-1]

    # As in the product, nothing is collected on a worker's thread.
    gc.disable()
    palette = QApplication.palette()
    yield start
    for driver in drivers:
        driver.window.close()
        driver.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    QApplication.setPalette(palette)
    drivers.clear()
    gc.enable()
    gc.collect()
    assert [widget for widget in QApplication.topLevelWidgets() if widget not in before] == []


@pytest.fixture
def app(launch):
    """The window on the sample cases, as it first opens."""
    return launch()


@pytest.fixture
def researcher(launch):
    return launch(arrangement="research")


@pytest.fixture
def fresco(data):
    return data / "fresco/v024-cnn"
