import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog
from shiboken6 import isValid

from casescope.readers.options import NeedsChoice, ReadOptions
from casescope.readers.read import read_input
from casescope_app.dialogs.import_preview import ImportPreview, ImportSummary

AMBIGUOUS = "case_id,date,text\n1,01/03/2021,a\n1,02/01/2021,b\n"


@pytest.fixture
def settle(qtbot):
    return lambda dialog: qtbot.waitUntil(lambda: not dialog.headline.text().startswith("Reading"))


@pytest.fixture
def preview(qtbot, tmp_path, settle):
    dialogs = []

    def open_preview(content, **options):
        path = content
        if isinstance(content, str):
            (path := tmp_path / "export.csv").write_text(content)
        dialogs.append(dialog := ImportPreview(path, ReadOptions(**options)))
        dialog.open()
        settle(dialog)
        return dialog

    yield open_preview
    for dialog in filter(isValid, dialogs):
        dialog.reject()


def cells(dialog, heading):
    model = dialog.table.model()
    headings = [model.headerData(n, Qt.Orientation.Horizontal) for n in range(model.columnCount())]
    return [model.index(row, headings.index(heading)).data() for row in range(model.rowCount())]


def shown_options(dialog):
    return {option for option, field in dialog.form.fields.items() if field.isVisible()}


def tick(dialog, option, caption):
    next(
        action for action in dialog.form.fields[option].menu().actions() if action.text() == caption
    ).trigger()


def test_it_shows_the_columns_order_and_first_cases(qtbot, preview, data):
    dialog = preview(data / "readers" / "registry.csv", labels=("summary",))
    assert dialog.headline.text() == "registry.csv (CSV): 3 cases, 6 reports, ordered by date"
    assert dialog.form.fields["case_columns"].text() == "Automatic: patient_id"
    assert dialog.form.fields["date_column"].currentText() == "Automatic: report_date"
    assert cells(dialog, "Report")[:3] == ["S-0001", "S-0004", "S-0002"]
    assert "ER &lt;1%" in dialog.table.model().index(1, 5).data(Qt.ItemDataRole.ToolTipRole)
    assert not {"sheet", "one_case", "by_tumour"} & shown_options(dialog)
    qtbot.keyClick(dialog, Qt.Key.Key_Return)
    assert (dialog.result(), dialog.options()) == (
        QDialog.DialogCode.Accepted,
        ReadOptions(labels=("summary",)),
    )


def test_an_ambiguity_is_asked_and_answered_from_the_keyboard(qtbot, preview, settle):
    dialog = preview(AMBIGUOUS)
    assert "both day-first and month-first" in dialog.banner.text()
    assert not dialog.ok_button.isEnabled()
    qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Down)
    settle(dialog)
    assert (cells(dialog, "Date"), dialog.banner.text()) == (["2021-01-02", "2021-03-01"], "")
    assert dialog.ok_button.isEnabled()
    assert dialog.options() == ReadOptions(day_first=True)


def test_columns_are_ticked_unticked_and_given_back_to_detection(preview, settle):
    dialog = preview("case_id,ward,one,two\n1,A,big,small\n1,B,red,blue\n")
    assert "Cannot tell which column" in dialog.banner.text()
    for option, caption, expected in (
        ("text_columns", "two", [("1", "small"), ("1", "blue")]),
        ("text_columns", "one", [("1", "small big"), ("1", "blue red")]),
        ("case_columns", "ward", [("1-A", "small big"), ("1-B", "blue red")]),
        ("case_columns", "case_id", [("A", "small big"), ("B", "blue red")]),
        ("case_columns", "Automatic", [("1", "small big"), ("1", "blue red")]),
    ):
        tick(dialog, option, caption)
        settle(dialog)
        assert list(zip(cells(dialog, "Case"), cells(dialog, "Text"), strict=True)) == expected
    assert dialog.options() == ReadOptions(text_columns=("two", "one"))


def test_a_wrong_choice_can_be_taken_back(qtbot, preview, settle):
    dialog = preview("case_id~text\n1~a\n", separator="^", date_column="gone")
    separator = dialog.form.fields["separator"]
    assert separator.isVisible()
    assert separator.currentText() == "^"
    qtbot.keyClick(separator, Qt.Key.Key_Home)
    settle(dialog)
    assert dialog.options() == ReadOptions()


def test_a_question_from_the_whole_input_stands_until_it_is_answered(qtbot, preview, settle):
    dialog = preview(AMBIGUOUS + "".join(f"c{n},,text\n" for n in range(300)))
    assert "from its start only" in dialog.headline.text()
    assert dialog.ok_button.isEnabled()
    dialog.ask(NeedsChoice("Which comes first?", "day_first"))
    settle(dialog)
    assert (dialog.banner.text(), dialog.ok_button.isEnabled()) == ("Which comes first?", False)
    qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Down)
    settle(dialog)
    assert dialog.ok_button.isEnabled()


def test_a_folder_offers_its_own_choices(qtbot, preview, settle, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(name)
    dialog = preview(tmp_path)
    assert shown_options(dialog) == {"one_case", "encoding"}
    qtbot.keyClick(dialog.form.fields["one_case"], Qt.Key.Key_Down)
    settle(dialog)
    assert cells(dialog, "Case") == [tmp_path.name] * 2


def test_a_bad_file_is_explained(preview):
    dialog = preview("")
    assert (dialog.banner.level, dialog.ok_button.isEnabled()) == ("error", False)
    assert "export.csv is empty" in dialog.banner.text()


def test_the_summary_lists_each_odd_row(qtbot, tmp_path, data):
    (tmp_path / "a.csv").write_text("case_id,report_id,text\n1,a,x\n\n1,a,x\n2,b,\n")
    qtbot.addWidget(dialog := ImportSummary(read_input(tmp_path / "a.csv")))
    assert dialog.headline.text() == "2 cases, 2 reports; 1 skipped, 1 repeated, 1 empty"
    assert cells(dialog, "Where") == ["row 3", "row 4", "row 5"]
    assert cells(dialog, "Reason")[1] == "is the same report as row 2; left out"
    qtbot.addWidget(clean := ImportSummary(read_input(data / "readers" / "registry.csv")))
    assert clean.table.isHidden()
