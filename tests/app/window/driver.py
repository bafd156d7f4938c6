"""Works the real window as a user would."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit, QPushButton

from casescope_app.preferences import Preferences
from casescope_app.tabs import TITLES
from casescope_app.window import MainWindow


class Driver:
    def __init__(self, qtbot, folder, arrangement):
        self.qtbot = qtbot
        preferences = Preferences(folder)
        if arrangement:
            preferences.set("arrangement", arrangement)
        self.window = MainWindow(preferences)
        self.session = self.window.session
        self.state = self.window.session.state
        self.case = self.window.tabs.case
        self.window.resize(1366, 768)
        self.window.show()

    def settle(self):
        QApplication.processEvents()
        self.qtbot.waitUntil(lambda: not self.window.is_busy(), timeout=120_000)

    def press(self, *sequences):
        for keys in sequences:
            target = self.dialog() or self.window
            if not target.isActiveWindow():
                target.activateWindow()
                self.qtbot.waitUntil(target.isActiveWindow)
            QTest.keySequence(QApplication.focusWidget() or target, QKeySequence(keys))
            self.settle()

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)
        # With no window manager, a popup that closes before it is drawn displaces the focus.
        QApplication.processEvents()

    def do(self, action_id):
        action = self.window.menus.action(action_id)
        assert action.isEnabled()
        action.trigger()
        self.settle()

    def click(self, widget, point=None):
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point or widget.rect().center())
        self.settle()

    def click_row(self, view, row):
        self.click(view.viewport(), view.visualRect(view.index_at(row)).center())

    def pick(self, choice, index):
        choice.setCurrentIndex(index)
        choice.activated.emit(index)
        self.settle()

    def dialog(self):
        return next((each for each in reversed(self.window.findChildren(QDialog)) if each.isVisible()), None)

    def answer_file_dialog(self, path):
        dialog = self.dialog()
        assert isinstance(dialog, QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.settle()

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        buttons, modifiers = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        self.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, buttons, modifiers))
        self.settle()

    def wait_for_the_default_button(self):
        dialog = self.dialog()
        self.qtbot.waitUntil(
            lambda: any(b.isDefault() and b.isEnabled() for b in dialog.findChildren(QPushButton))
        )

    def confirm(self):
        self.wait_for_the_default_button()
        self.dialog().accept()
        self.settle()

    @property
    def message(self):
        return self.window.banner.text()

    @property
    def text(self):
        return self.case.report_pane.text.text

    def answer(self, title):
        return next(row for row in self.case.values.rows if row.title == title)

    @property
    def listed(self):
        return self.window.worklist.rows.indices.tolist()

    def filter(self, menu, option):
        filters = self.window.worklist.filters
        filters.menu.aboutToShow.emit()
        self.choose(filters.submenus[menu], option)

    def choose(self, menu, text):
        menu.aboutToShow.emit()
        next(each for each in menu.actions() if each.text().replace("&", "").startswith(text)).trigger()
        self.settle()

    def open_page(self, tab, title):
        self.window.tabs.go_to(tab)
        page = getattr(self.window.tabs, TITLES[tab].lower()).pages.open(title)
        self.settle()
        return page
