import pytest
from PySide6.QtWidgets import QFileDialog, QLineEdit

from casescope_app.jobs import Jobs
from casescope_app.views.text_metrics.view import TextMetricsView


@pytest.fixture
def view(qtbot):
    widget = TextMetricsView()
    qtbot.addWidget(widget)
    widget.resize(1050, 640)
    widget.show()
    yield widget
    Jobs(widget).stop()


@pytest.fixture
def settle(qtbot, view):
    """Waits until the view has nothing left to work out."""
    return lambda: qtbot.waitUntil(
        lambda: not (Jobs(view.pair).is_busy() or Jobs(view.corpus).is_busy()), timeout=30_000
    )


@pytest.fixture
def pick(view):
    """Answers the file dialog that `ask` opens."""

    def choose(ask, path):
        ask()
        (dialog,) = (dialog for dialog in view.findChildren(QFileDialog) if dialog.isVisible())
        dialog.setDirectory(str(path.parent))
        dialog.findChild(QLineEdit, "fileNameEdit").setText(path.name)
        dialog.accept()

    return choose


@pytest.fixture
def shown():
    """A table's cells as the user reads them."""

    def read(table):
        model = table.model()
        columns = range(model.columnCount())
        return [
            [model.index(row, column).data().strip() for column in columns] for row in range(model.rowCount())
        ]

    return read


@pytest.fixture
def set_in_menu(view):
    """Chooses an entry of the Settings menu, by the captions that lead to it."""

    def choose(*captions):
        menu = view.menu
        for caption in captions:
            menu.aboutToShow.emit()
            action = next(each for each in menu.actions() if each.text() == caption)
            menu = action.menu()
        action.trigger()
        return action

    return choose
