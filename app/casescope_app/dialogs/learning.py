"""The progress of learning from sign-offs, and then what it measured."""

from collections.abc import Sequence

from PySide6.QtWidgets import QProgressBar, QWidget

from casescope_app.dialogs.base import Dialog
from casescope_app.widgets import plain

_ADOPTING = (
    "The new model codes every case again, and your decisions stand. Model > Go Back to the Earlier Model "
    "reverses that."
)


class LearningDialog(Dialog):
    """Show it with `show()`, so that the reviewer can work on."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__("Learn from my sign-offs", parent, "Use the new model")
        self.headline, self.text = plain.heading("Learning…", "name"), plain.label(wrap=True)
        self.progress = QProgressBar(textVisible=False, maximum=0)
        self.progress.setAccessibleName("Progress")
        self.text.setText("It learns from the cases that were signed one by one. You can work on meanwhile.")
        self.ok_button.setEnabled(False)
        self.set_contents(self.headline, self.progress, self.text, None)
        self.setMinimumWidth(620)

    def advance(self, done: int, total: int) -> None:
        self.progress.setMaximum(1000 * bool(total))
        self.progress.setValue(1000 * done // max(total, 1))

    def conclude(self, sentences: Sequence[str], *, has_model: bool = False) -> None:
        self.progress.hide()
        self.headline.setText("A better model is ready" if has_model else "The model stays as it is")
        self.text.setText("\n\n".join([*sentences, *[_ADOPTING] * has_model]))
        # It may finish while the user is typing, and a stray Enter must not adopt it.
        self.ok_button.setDefault(False)
        self.ok_button.setAutoDefault(False)
        self.ok_button.setEnabled(has_model)
        self.ok_button.setVisible(has_model)
        self.cancel_button.setText("Keep the present one" if has_model else "Close")
        self.resize(self.width(), self.heightForWidth(self.width()))
