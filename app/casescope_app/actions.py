"""Every command of the window, as data. Menus, shortcuts and their help all come from this table."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMainWindow

from casescope.model_info import HISTOLOGY_TASK, SIDE_TASK, SITE_TASK
from casescope.model_source import ModelSource
from casescope.oncology.essentials import DIAGNOSIS_DATE, NOT_REPORTABLE_REASONS
from casescope.workspace.query import Column
from casescope_app.appearance import Appearance
from casescope_app.commands.cases import CaseCommands
from casescope_app.commands.files import FileCommands
from casescope_app.commands.review import ReviewCommands
from casescope_app.control.reviewing import Reviewing
from casescope_app.control.session import Session
from casescope_app.dialogs.manual import show_manual
from casescope_app.dialogs.pages import about_page, model_card_page, shortcuts_page
from casescope_app.tabs import CASE, TITLES, Tabs
from casescope_app.views.worklist import Worklist
from casescope_app.views.worklist.table import COLUMN_NAMES
from casescope_app.widgets import plain
from casescope_resources import SAMPLE_CASES


@dataclass(frozen=True)
class Parts:
    """What the commands work on."""

    window: QMainWindow
    session: Session
    reviewing: Reviewing
    files: FileCommands
    cases: CaseCommands
    worklist: Worklist
    tabs: Tabs
    appearance: Appearance
    commands: ReviewCommands


Rule = Callable[[Parts], object]
COLUMNS_MENU = "&Worklist Columns"


@dataclass(frozen=True)
class Action:
    id: str
    title: str
    run: Rule
    keys: tuple[str, ...] = ()
    enabled: Rule = lambda w: True
    checked: Rule | None = None

    def keys_on(self, platform: str = sys.platform) -> list[str]:
        """On macOS, Qt's Ctrl is Command and its Meta is Control. The system owns Command+H and Command+M."""
        taken = ("Ctrl+H", "Ctrl+M") if platform == "darwin" else ()
        return [key.replace("Ctrl", "Meta") if key in taken else key for key in self.keys]


@dataclass(frozen=True)
class Submenu:
    """Its actions depend on the moment, so it is filled each time that it opens."""

    title: str
    actions: Callable[[Parts], list[Action]]


def _has_case(w: Parts) -> bool:
    return w.session.state.case is not None


def _shows_case(w: Parts) -> bool:
    return _has_case(w) and w.tabs.currentIndex() == CASE


def _can_decide(w: Parts) -> bool:
    return _shows_case(w) and w.reviewing.can_decide and w.session.state.info is not None


def _is_disputed(w: Parts) -> bool:
    return _can_decide(w) and not w.tabs.case.sign_off.keep_button.isHidden()


def _can_try(w: Parts) -> bool:
    return _shows_case(w) and w.session.state.is_live and _is_research(w)


def _is_research(w: Parts) -> bool:
    return w.appearance.presentation.for_research


def _can_regroup(w: Parts) -> bool:
    return _shows_case(w) and w.reviewing.can_decide and not w.session.opener.request


def _can_add(w: Parts) -> bool:
    return w.session.review is not None and not w.session.review.read_only and not w.session.opener.request


def _show_model_card(w: Parts) -> None:
    if w.session.host.info:
        model_card_page(w.session.host.info, w.window).open()


def _show_shortcuts(w: Parts) -> None:
    def keys(action: Action) -> str:
        return "  or  ".join(
            QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText) for key in action.keys_on()
        )

    rows = {
        title.replace("&", ""): [
            (entry.title.replace("&", ""), keys(entry))
            for entry in entries
            if isinstance(entry, Action) and entry.keys
        ]
        for title, entries in MENUS.items()
    }
    shortcuts_page(rows, w.window).open()


def _recent(w: Parts) -> list[Action]:
    def entry(path: Path) -> Action:
        return Action("recent", plain.caption(str(path)), lambda w: w.files.open_path(path))

    return [entry(path) for path in w.session.preferences.recent()]


def _devices(w: Parts) -> list[Action]:
    def entry(name: str, title: str) -> Action:
        return Action(
            name,
            title,
            lambda w: w.session.move_to(name),
            checked=lambda w: w.session.host.device_request == name,
        )

    gpus = [entry(gpu.name, plain.caption(gpu.description)) for gpu in w.session.host.gpus]
    return [entry("auto", "&Automatic"), entry("cpu", "&CPU"), *(gpus or [entry("cuda", "CUDA &GPU")])]


def _columns(w: Parts) -> list[Action]:
    def entry(column: Column) -> Action:
        return Action(
            column.name,
            COLUMN_NAMES[column],
            lambda w: w.worklist.toggle_column(column),
            checked=lambda w: not w.worklist.table.isColumnHidden(column),
        )

    return [entry(column) for column in COLUMN_NAMES if column != Column.ID]


def _theme(name: str, title: str) -> Action:
    return Action(
        f"theme_{name}",
        title,
        lambda w: w.appearance.set_theme(name),
        checked=lambda w: w.appearance.theme == name,
    )


def _field(task: str, title: str, key: str) -> Action:
    return Action(
        f"enter_{task}", title, lambda w: w.commands.bar.begin_correction(task), (key,), _can_decide
    )


def _reason(number: int, reason: str) -> Action:
    def run(w: Parts) -> None:
        w.reviewing.mark_not_reportable(reason)

    return Action(f"not_reportable_{number}", f"Not Reportable: {reason}", run, (str(number),), _can_decide)


def _tab(index: int) -> Action:
    return Action(f"tab_{index + 1}", TITLES[index], lambda w: w.tabs.go_to(index), (f"Ctrl+{index + 1}",))


# None draws a line. A key with no modifier does nothing while the user is typing in a field.
MENUS: dict[str, list[Action | Submenu | None]] = {
    "&File": [
        Action("open", "&Open Reports or Workspace…", lambda w: w.files.ask_for_reports(), ("Ctrl+O",)),
        Action(
            "open_folder",
            "Open &Folder of Reports…",
            lambda w: w.files.ask_for_report_folder(),
            ("Ctrl+Shift+O",),
        ),
        Submenu("Open &Recent", _recent),
        Action("samples", "Open Sa&mple Cases", lambda w: w.session.open_cases(SAMPLE_CASES)),
        None,
        Action("add", "&Add Reports…", lambda w: w.files.ask_to_add_reports(), ("Ctrl+Shift+A",), _can_add),
        Action("add_folder", "Add Fo&lder of Reports…", lambda w: w.files.ask_to_add_folder(), (), _can_add),
        Action(
            "take_back",
            "Remove &the Latest Batch…",
            lambda w: w.files.ask_to_take_back(),
            (),
            lambda w: _can_add(w) and w.worklist.filters.has_batches,
        ),
        Action(
            "paste", "&Paste a Report…", lambda w: w.files.ask_for_pasted_report(), ("Ctrl+N",), _has_case
        ),
        Action(
            "remove_report",
            "Remo&ve This Pasted Report",
            lambda w: w.reviewing.remove_report(),
            (),
            lambda w: _shows_case(w) and w.reviewing.can_remove_report,
        ),
        Action(
            "import_summary",
            "&Import Summary",
            lambda w: w.files.show_import_summary(),
            (),
            lambda w: w.session.imported,
        ),
        None,
        Action("save_as", "&Save Workspace As…", lambda w: w.files.ask_to_save(), ("Ctrl+S",), _has_case),
        Action(
            "export_cases",
            "&Export Cases…",
            lambda w: w.files.ask_to_export_cases(),
            ("Ctrl+Shift+E",),
            _has_case,
        ),
        Action(
            "export_changes",
            "Export &New or Changed Cases as NAACCR XML…",
            lambda w: w.commands.ask_to_export_changes(),
            ("Ctrl+Shift+X",),
            _has_case,
        ),
        Action(
            "export_history", "Export &History…", lambda w: w.files.ask_to_export_history(), (), _has_case
        ),
        Action(
            "export_pdf",
            "Export This &Case as PDF…",
            lambda w: w.files.ask_to_export_pdf(),
            ("Ctrl+P",),
            _has_case,
        ),
        None,
        Action("quit", "&Quit", lambda w: w.window.close(), ("Ctrl+Q",)),
    ],
    "&Model": [
        Action("open_model", "&Open Model…", lambda w: w.files.ask_for_model(), ("Ctrl+Shift+M",)),
        Action("default_model", "Use the &Default Model", lambda w: w.session.open_model(ModelSource())),
        Action(
            "model_card",
            "Model &Card",
            _show_model_card,
            ("Ctrl+I",),
            lambda w: w.session.host.info,
        ),
        Submenu("De&vice", _devices),
        None,
        Action("cancel", "Ca&ncel Reading or Coding", lambda w: w.session.cancel_work(), ("Ctrl+.",)),
        Action("resume", "&Resume Coding", lambda w: w.session.resume_run()),
        None,
        Action("code_lists", "Load SEER Code &Lists…", lambda w: w.files.ask_for_code_lists()),
    ],
    "&Review": [
        Action(
            "accept", "&Accept and Next", lambda w: w.reviewing.accept(), ("A", "Ctrl+Return"), _can_decide
        ),
        Action(
            "keep",
            "Keep M&y Values and Sign",
            lambda w: w.reviewing.accept(keeps_values=True),
            ("Y",),
            _is_disputed,
        ),
        Action(
            "take",
            "Use the New Su&ggestions",
            lambda w: w.reviewing.take_suggestions(),
            ("U",),
            _is_disputed,
        ),
        Action(
            "correct",
            "&Correct This Task",
            lambda w: w.tabs.case.sign_off.begin_correction(),
            ("C", "Ctrl+E"),
            _can_decide,
        ),
        Action("flag", "&Flag", lambda w: w.reviewing.toggle_flag(), ("F", "Ctrl+D"), _can_decide),
        Action(
            "comment",
            "Co&mment",
            lambda w: w.tabs.case.sign_off.begin_comment(),
            ("M", "Ctrl+M"),
            _can_decide,
        ),
        Action(
            "history",
            "&History of This Case",
            lambda w: w.tabs.case.sign_off.show_history(),
            ("Ctrl+H",),
            _shows_case,
        ),
        None,
        Action(
            "undo",
            "&Undo Decision",
            lambda w: w.reviewing.undo(),
            ("Ctrl+Z",),
            lambda w: _can_decide(w) and w.session.review and w.session.review.can_undo,
        ),
        Action(
            "redo",
            "&Redo Decision",
            lambda w: w.reviewing.redo(),
            ("Ctrl+Shift+Z", "Ctrl+Y"),
            lambda w: _can_decide(w) and w.session.review and w.session.review.can_redo,
        ),
        None,
        Action(
            "least_sure",
            "&Least Confident First",
            lambda w: w.worklist.sort_least_sure_first(),
            ("Ctrl+L",),
            _has_case,
        ),
        Action(
            "bulk", "Accept in &Bulk…", lambda w: w.commands.ask_to_accept_in_bulk(), ("Ctrl+B",), _can_decide
        ),
        Action("case_summary", "Case &Summary…", lambda w: w.commands.show_summary(), ("Ctrl+U",), _has_case),
    ],
    "Co&de": [
        _field(SITE_TASK, "Enter the &Site", "S"),
        _field(HISTOLOGY_TASK, "Enter the Hist&ology", "O"),
        _field(SIDE_TASK, "Enter the &Laterality", "L"),
        _field(DIAGNOSIS_DATE, "Enter the Diagnosis &Date", "D"),
        None,
        Action(
            "not_reportable",
            "&Not Reportable…",
            lambda w: w.commands.bar.begin_screening(),
            ("N",),
            _can_decide,
        ),
        *(_reason(*each) for each in enumerate(NOT_REPORTABLE_REASONS, start=1)),
    ],
    "&Case": [
        Action("whose", "&Whose Report Is This?…", lambda w: w.cases.ask_whose(), ("Q",), _can_regroup),
        None,
        Action("split", "&Split This Case…", lambda w: w.cases.ask_to_split(), ("Ctrl+T",), _can_regroup),
        Action(
            "move", "Mo&ve This Report to Another Case…", lambda w: w.cases.ask_to_move(), (), _can_regroup
        ),
        Action("merge", "&Merge into Another Case…", lambda w: w.cases.ask_to_merge(), (), _can_regroup),
        None,
        Action(
            "supersede",
            "Mark This Report as S&uperseded…",
            lambda w: w.cases.ask_to_supersede(),
            (),
            lambda w: _can_regroup(w) and w.cases.has_several_reports,
        ),
        Action(
            "replaced",
            "&Replaced Reports…",
            lambda w: w.cases.show_replaced(),
            (),
            lambda w: _shows_case(w) and not w.session.state.what_if,
        ),
        None,
        Action(
            "delete_case",
            "&Delete This Pasted Case",
            lambda w: w.cases.delete_pasted(),
            (),
            lambda w: _can_regroup(w) and w.cases.is_pasted,
        ),
    ],
    "&Go": [
        Action("next_case", "&Next Case", lambda w: w.worklist.select_next(), ("J", "Alt+Down"), _has_case),
        Action(
            "previous_case",
            "&Previous Case",
            lambda w: w.worklist.select_previous(),
            ("K", "Alt+Up"),
            _has_case,
        ),
        Action(
            "next_report",
            "Next &Report",
            lambda w: w.session.state.step_report(+1),
            ("]", "Alt+Right"),
            _has_case,
        ),
        Action(
            "previous_report",
            "Previous R&eport",
            lambda w: w.session.state.step_report(-1),
            ("[", "Alt+Left"),
            _has_case,
        ),
        Action("next_task", "Next &Task", lambda w: w.session.state.step_task(+1), ("T",), _has_case),
        Action(
            "previous_task",
            "Previous T&ask",
            lambda w: w.session.state.step_task(-1),
            ("Shift+T",),
            _has_case,
        ),
        Action(
            "next_head",
            "Next &Head",
            lambda w: w.session.state.step_head(),
            ("H",),
            lambda w: _has_case(w) and _is_research(w),
        ),
        None,
        Action("search", "&Search the Cases", lambda w: w.worklist.focus_search(), ("Ctrl+K",)),
        Action(
            "find",
            "&Find in This Report",
            lambda w: w.tabs.case.report_pane.find_bar.begin(),
            ("Ctrl+F",),
            _shows_case,
        ),
    ],
    "&Explain": [
        Action("what_if", "&What If…", lambda w: w.tabs.case.what_if_button.toggle(), ("W",), _can_try),
        Action(
            "leave_out",
            "&Leave This Report Out",
            lambda w: w.tabs.case.what_if_bar.leave_out(),
            ("X",),
            _can_try,
        ),
        Action(
            "reset",
            "&Reset the What-If",
            lambda w: w.tabs.case.reset_what_if(),
            ("Ctrl+R",),
            lambda w: w.session.state.what_if,
        ),
        Action(
            "remove_words",
            "&Test the Evidence",
            lambda w: w.session.state.test_removal(),
            ("R",),
            _can_try,
        ),
        Action(
            "export_plot",
            "&Export the Plot…",
            lambda w: w.tabs.case.why_pane.figure.ask_export(),
            (),
            _can_try,
        ),
        None,
        Action(
            "as_candidate",
            "Score This Report as the &Candidate",
            lambda w: w.tabs.send_report_to_metrics(False),
            (),
            _has_case,
        ),
        Action(
            "as_reference",
            "Score This Report as a Re&ference",
            lambda w: w.tabs.send_report_to_metrics(True),
            (),
            _has_case,
        ),
    ],
    "&View": [
        Action(
            "research",
            "&Research Layout",
            lambda w: w.appearance.present(for_research=not _is_research(w)),
            ("Ctrl+Shift+R",),
            checked=_is_research,
        ),
        Action(
            "hide_identifiers",
            "&Hide Identifiers",
            lambda w: w.appearance.present(hides_identifiers=not w.appearance.presentation.hides_identifiers),
            ("Ctrl+Shift+I",),
            checked=lambda w: w.appearance.presentation.hides_identifiers,
        ),
        Submenu(COLUMNS_MENU, _columns),
        None,
        *(_tab(index) for index in range(len(TITLES))),
        None,
        Action("zoom_in", "&Larger Text", lambda w: w.appearance.zoom(+1), ("Ctrl++", "Ctrl+=")),
        Action("zoom_out", "&Smaller Text", lambda w: w.appearance.zoom(-1), ("Ctrl+-",)),
        Action("zoom_reset", "&Normal Text", lambda w: w.appearance.zoom(None), ("Ctrl+0",)),
        None,
        _theme("system", "System &Colours"),
        _theme("light", "L&ight"),
        _theme("dark", "&Dark"),
    ],
    "&Help": [
        Action("manual", "&Manual", lambda w: show_manual(w.window, w.tabs.manual_page), ("F1",)),
        Action("shortcuts", "&Keyboard Shortcuts", _show_shortcuts, ("Ctrl+/",)),
        Action("about", "&About CaseScope", lambda w: about_page(w.window).open()),
    ],
}
