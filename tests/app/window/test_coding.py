from xml.etree import ElementTree

import pypdf
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from casescope.model_source import ModelSource
from casescope.workspace.listing import Trait


def enter(app, key, text, *then):
    app.press(key)
    for each in (*text, *then, Qt.Key.Key_Return):
        QTest.keyClick(QApplication.activePopupWidget() or QApplication.focusWidget(), each)
        app.settle()


def test_cases_are_screened_coded_summed_up_and_handed_on_by_keyboard(app, tmp_path):
    review = app.session.review
    enter(app, "O", "DCIS", Qt.Key.Key_Down)
    enter(app, "D", "2024-01-03")
    app.press("Ctrl+U")
    app.click(app.dialog().copy_button)
    assert "Ductal carcinoma in situ of the left breast" in QApplication.clipboard().text()
    QApplication.clipboard().clear()
    app.click(app.dialog().pdf_button)
    app.answer_file_dialog(tmp_path / "summary.pdf")
    assert "Left breast" in pypdf.PdfReader(tmp_path / "summary.pdf").pages[0].extract_text()
    app.press("Escape", "A")
    assert "Accept again" in app.message, "in situ, but pT2"
    app.press("A", "5")
    enter(app, "N", "sent twice")
    reasons = [review.truth(index).get("not_reportable_reason") for index in range(3)]
    assert (reasons, app.session.case_index) == ([None, "History of cancer only", "sent twice"], 3)

    app.press("Ctrl+Shift+X")
    app.answer_file_dialog(tmp_path / "new.xml")
    [patient] = ElementTree.parse(tmp_path / "new.xml").getroot()
    items = {item.get("naaccrId"): item.text for item in patient.iter()}
    assert (items["behaviorCodeIcdO3"], items["dateOfDiagnosis"]) == ("2", "20240103")

    app.press("Ctrl+B")
    app.dialog().threshold.setValue(50)
    app.settle()
    accepted = int(app.dialog().headline.text().split()[0])
    sampled = int(app.dialog().headline.text().split()[-2])
    app.press("Return")
    assert min(accepted, sampled) > 0
    assert [len(review.indices(each)) for each in (Trait.SIGNED_OFF, Trait.FLAGGED)] == [
        3 + accepted,
        sampled,
    ]
    app.press("Ctrl+Z")
    assert [len(review.indices(each)) for each in (Trait.SIGNED_OFF, Trait.FLAGGED)] == [3, 0]


def test_the_default_model_guesses_at_a_synonym_for_any_other_model(launch, fresco, tmp_path):
    (tmp_path / "in.csv").write_text("case_id,text\n7,Left kidney: tumor.\n")
    app = launch(tmp_path / "in.csv", model=ModelSource(fresco))
    enter(app, "O", "Wilms")
    assert not app.session.review.decisions, "Enter alone takes no guess"
    app.press("Escape")
    enter(app, "O", "Wilms", Qt.Key.Key_Down)
    assert app.session.review.truth(0) == {"histology": "8960", "behavior": "3"}
