"""Every command of the window, as data. Menus, shortcuts and their help all come from this table."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMainWindow

from casescope.model_info import HISTOLOGY_TASK, SIDE_TASK, SITE_TASK
from casescope.model_source import ModelSource
from casescope.oncology.essentials import DIAGNOSIS_DATE, NOT_REPORTABLE_REASONS
from casescope_app.appearance import Appearance
from casescope_app.commands.cases import CaseCommands
from casescope_app.commands.files import FileCommands
from casescope_app.commands.learning import LearningCommands
from casescope_app.commands.review import ReviewCommands
from casescope_app.control.reviewing import Reviewing
from casescope_app.control.session import Session
from casescope_app.dialogs.manual import show_manual
from casescope_app.dialogs.pages import about_page, model_card_page, shortcuts_page
from casescope_app.tabs import ATTENTION, CASE, TITLES, Tabs
from casescope_app.views.worklist.worklist import Worklist
from casescope_app.widgets import plain
from casescope_resources import SAMPLE_CASES


class Parts(QMainWindow):
    """What the commands need of the window."""

    session: Session
    reviewing: Reviewing
    files: FileCommands
    cases: CaseCommands
    worklist: Worklist
    tabs: Tabs
    appearance: Appearance
    commands: ReviewCommands
    learning: LearningCommands


Rule = Callable[[Parts], object]


@dataclass(frozen=True)
class Action:
    id: str
    title: str
    run: Rule
    keys: str = ""
    """With spaces between them."""
    enabled: Rule = bool
    checked: Rule | None = None

    def keys_on(self, platform: str = sys.platform) -> list[str]:
        """On macOS, Qt's Ctrl is Command and its Meta is Control. The system owns Command+H and Command+M."""
        taken = ("Ctrl+H", "Ctrl+M") if platform == "darwin" else ()
        return [key.replace("Ctrl", "Meta") if key in taken else key for key in self.keys.split()]


@dataclass(frozen=True)
class Menu:
    title: str
    entries: "Sequence[Entry] | Callable[[Parts], list[Action]]"
    """A function is asked each time that the menu opens."""
    shown: Rule = bool

    def actions(self) -> Iterator[Action]:
        for each in () if callable(self.entries) else self.entries:
            yield from each.actions() if isinstance(each, Menu) else filter(None, [each])


Entry = Action | Menu | None
"""None draws a line."""


def _when(rule: Rule, *actions: Action) -> Iterator[Action]:
    def both(action: Action) -> Action:
        return replace(action, enabled=lambda w: rule(w) and action.enabled(w))

    return map(both, actions)


def _has_case(w: Parts) -> bool:
    return w.session.state.case is not None


def _shows_case(w: Parts) -> bool:
    return _has_case(w) and w.tabs.currentIndex() == CASE


def _is_research(w: Parts) -> bool:
    return w.appearance.presentation.for_research


def _is_review(w: Parts) -> bool:
    return not _is_research(w)


def _can_decide(w: Parts) -> bool:
    return _shows_case(w) and _is_review(w) and w.reviewing.can_decide and w.session.state.info is not None


def _can_try(w: Parts) -> bool:
    shows_map = w.tabs.currentIndex() in (CASE, ATTENTION)
    return _has_case(w) and shows_map and w.session.state.is_live and _is_research(w)


def _can_regroup(w: Parts) -> bool:
    return _shows_case(w) and w.reviewing.can_decide and not w.session.opener.request


def _can_add(w: Parts) -> bool:
    return w.session.review is not None and not w.session.review.read_only and not w.session.opener.request


def _can_learn(w: Parts) -> bool:
    return _can_add(w) and w.session.is_live


def _show_model_card(w: Parts) -> None:
    if w.session.host.info:
        model_card_page(w.session.host.info, w).open()


def _show_shortcuts(w: Parts) -> None:
    def keys(action: Action) -> str:
        return "  or  ".join(
            QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText) for key in action.keys_on()
        )

    rows = {
        menu.title.replace("&", ""): [
            (each.title.replace("&", ""), keys(each)) for each in menu.actions() if each.keys
        ]
        for menu in MENUS
    }
    shortcuts_page(rows, w).open()


def _offer_what_ifs(w: Parts) -> None:
    (w.tabs.case if _shows_case(w) else w.tabs.attention.maps).what_if_bar.reports_button.showMenu()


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


def _patient_details(w: Parts) -> list[Action]:
    header = w.tabs.case.header

    def toggle(name: str) -> None:
        header.picked = [each for each in header.picked if each != name] + [name] * (
            name not in header.picked
        )
        w.session.preferences.set("patient_details", "\n".join(header.picked))
        w.tabs.case.refresh()

    def entry(name: str) -> Action:
        return Action(
            "detail", plain.caption(name), lambda _: toggle(name), checked=lambda _: name in header.picked
        )

    return [entry(name) for name in dict.fromkeys([*header.details.columns, *header.picked])]


def _theme(name: str, title: str) -> Action:
    return Action(
        f"theme_{name}",
        title,
        lambda w: w.appearance.set_theme(name),
        checked=lambda w: w.appearance.theme == name,
    )


def _switch(action_id: str, title: str, setting: str, key: str) -> Action:
    def is_on(w: Parts) -> bool:
        return bool(getattr(w.appearance.presentation, setting))

    return Action(
        action_id, title, lambda w: w.appearance.present(**{setting: not is_on(w)}), key, checked=is_on
    )


def _field(task: str, title: str, key: str) -> Action:
    def enter(w: Parts) -> None:
        w.session.state.choose_task(task)
        w.commands.bar.begin_correction(task)

    return Action(f"enter_{task}", title, enter, key, _can_decide)


def _reason(number: int, reason: str) -> Action:
    def mark(w: Parts) -> None:
        w.reviewing.mark_not_reportable(reason)

    return Action(f"not_reportable_{number}", reason, mark, str(number), _can_decide)


def _tab(index: int) -> Action:
    return Action(f"tab_{index + 1}", TITLES[index], lambda w: w.tabs.go_to(index), f"Ctrl+{index + 1}")


_FILE: list[Entry] = [
    Action("open", "&Open Reports or Workspace…", lambda w: w.files.ask_for_reports(), "Ctrl+O"),
    Action("open_folder", "Open a &Folder…", lambda w: w.files.ask_for_report_folder(), "Ctrl+Shift+O"),
    Menu("Open &Recent", _recent),
    Action("samples", "Open Sa&mple Cases", lambda w: w.session.open_cases(SAMPLE_CASES)),
    None,
    *_when(
        _can_add,
        Action("add", "&Add Reports…", lambda w: w.files.ask_to_add_reports(), "Ctrl+Shift+A"),
        Action("add_folder", "Add a Fo&lder…", lambda w: w.files.ask_to_add_folder()),
        Action(
            "take_back",
            "Remove &the Latest Batch…",
            lambda w: w.files.ask_to_take_back(),
            "",
            lambda w: w.worklist.filters.has_batches,
        ),
    ),
    Action("paste", "&Paste a Report…", lambda w: w.files.ask_for_pasted_report(), "Ctrl+N", _has_case),
    Action(
        "import_summary",
        "&Import Summary",
        lambda w: w.files.show_import_summary(),
        "",
        lambda w: w.session.imported,
    ),
    None,
    *_when(
        _has_case,
        Action("save_as", "&Save Workspace As…", lambda w: w.files.ask_to_save(), "Ctrl+S"),
        Action("export_cases", "&Export Cases…", lambda w: w.files.ask_to_export_cases(), "Ctrl+Shift+E"),
        Action(
            "export_changes",
            "Export &New or Changed Cases as NAACCR XML…",
            lambda w: w.files.ask_to_export_changes(),
            "Ctrl+Shift+X",
        ),
        Action("export_history", "Export &History…", lambda w: w.files.ask_to_export_history()),
        Action("export_pdf", "Export This &Case as PDF…", lambda w: w.files.ask_to_export_pdf(), "Ctrl+P"),
    ),
    None,
    Action("quit", "&Quit", lambda w: w.close(), "Ctrl+Q"),
]
_GO: list[Entry] = [
    *_when(
        _has_case,
        Action("next_case", "&Next Case", lambda w: w.worklist.step(+1), "J Alt+Down"),
        Action("previous_case", "&Previous Case", lambda w: w.worklist.step(-1), "K Alt+Up"),
        Action("next_report", "Next &Report", lambda w: w.session.state.step_report(+1), "] Alt+Right"),
        Action(
            "previous_report", "Previous R&eport", lambda w: w.session.state.step_report(-1), "[ Alt+Left"
        ),
        Action("next_task", "Next &Task", lambda w: w.session.state.step_task(+1), "T"),
        Action("previous_task", "Previous T&ask", lambda w: w.session.state.step_task(-1), "Shift+T"),
    )
]
_CASE: list[Entry] = [
    Menu("&Go To", _GO),
    Action("search", "&Search the Cases", lambda w: w.worklist.focus_search(), "Ctrl+K"),
    Action(
        "least_sure",
        "&Least Confident First",
        lambda w: w.worklist.sort_least_sure_first(),
        "Ctrl+L",
        _has_case,
    ),
    *_when(
        _shows_case,
        Action("find", "&Find in This Report", lambda w: w.tabs.case.report_pane.find_bar.begin(), "Ctrl+F"),
        Action("original", "&Original Text", lambda w: w.tabs.case.report_pane.original_button.toggle(), "V"),
        Action("case_summary", "Case Summar&y…", lambda w: w.commands.show_summary(), "Ctrl+U"),
        Action(
            "as_candidate",
            "Score the Report as the &Candidate",
            lambda w: w.tabs.send_report_to_metrics(False),
        ),
        Action("as_reference", "Score It as a R&eference", lambda w: w.tabs.send_report_to_metrics(True)),
    ),
    None,
    *_when(
        _can_regroup,
        Action("whose", "&Whose Report Is This?…", lambda w: w.cases.ask_whose(), "Q"),
        Action(
            "split_off",
            "Give the Other &Tumour Its Own Case",
            lambda w: w.cases.split_off(),
            "G",
            lambda w: w.session.state.tumours.found[1:],
        ),
        Action("split", "S&plit This Case…", lambda w: w.cases.ask_to_split(), "Ctrl+T"),
        Action("move", "Mo&ve This Report to Another Case…", lambda w: w.cases.ask_to_move()),
        Action("merge", "&Merge into Another Case…", lambda w: w.cases.ask_to_merge()),
        Action(
            "supersede",
            "Mark This Report as S&uperseded…",
            lambda w: w.cases.ask_to_supersede(),
            "",
            lambda w: w.cases.has_several_reports,
        ),
        Action(
            "remove_report",
            "Remove This P&asted Report",
            lambda w: w.reviewing.remove_report(),
            "",
            lambda w: w.reviewing.can_remove_report,
        ),
        Action(
            "delete_case",
            "&Delete This Pasted Case",
            lambda w: w.cases.delete_pasted(),
            "",
            lambda w: w.cases.is_pasted,
        ),
    ),
    Action("replaced", "&Replaced Reports…", lambda w: w.cases.show_replaced(), "", _shows_case),
    None,
    *_when(
        lambda w: _shows_case(w) and w.reviewing.can_decide,
        Action(
            "undo",
            "U&ndo Decision",
            lambda w: w.reviewing.undo(),
            "Ctrl+Z",
            lambda w: w.session.review and w.session.review.can_undo,
        ),
        Action(
            "redo",
            "Redo Dec&ision",
            lambda w: w.reviewing.redo(),
            "Ctrl+Shift+Z Ctrl+Y",
            lambda w: w.session.review and w.session.review.can_redo,
        ),
    ),
]
_FIELDS: list[Entry] = [
    _field(SITE_TASK, "&Site", "S"),
    _field(HISTOLOGY_TASK, "Hist&ology", "O"),
    _field(SIDE_TASK, "&Laterality", "L"),
    _field(DIAGNOSIS_DATE, "Diagnosis &Date", "D"),
]
_REVIEW: list[Entry] = [
    *_when(
        _can_decide,
        Action("accept", "&Accept and Next", lambda w: w.reviewing.accept(), "A Ctrl+Return"),
        Action("not_reportable", "&Not Reportable…", lambda w: w.commands.bar.begin_screening(), "N"),
        Action("correct", "&Correct This Value", lambda w: w.commands.bar.begin_correction(), "C Ctrl+E"),
        Action("flag", "&Flag", lambda w: w.reviewing.toggle_flag(), "F Ctrl+D"),
        Action("comment", "Co&mment", lambda w: w.commands.bar.begin_comment(), "M Ctrl+M"),
    ),
    Menu("&Enter", _FIELDS),
    Menu("Not Reportable, &Because", [_reason(*each) for each in enumerate(NOT_REPORTABLE_REASONS, start=1)]),
    None,
    *_when(
        lambda w: _can_decide(w) and not w.commands.bar.keep_button.isHidden(),
        Action("keep", "Keep M&y Values and Sign", lambda w: w.reviewing.accept(keeps_values=True), "Y"),
        Action("take", "&Use the New Suggestions", lambda w: w.reviewing.take_suggestions(), "U"),
    ),
    None,
    Action(
        "history", "&History of This Case", lambda w: w.commands.bar.show_history(), "Ctrl+H", _shows_case
    ),
    Action("bulk", "Accept in Bul&k…", lambda w: w.commands.ask_to_accept_in_bulk(), "Ctrl+B", _can_decide),
    Action("code_lists", "Load SEER Code &Lists…", lambda w: w.files.ask_for_code_lists()),
]
_RESEARCH: list[Entry] = [
    *_when(
        _can_try,
        Action("what_if", "&What If…", _offer_what_ifs, "W"),
        Action("leave_out", "&Leave This Report Out", lambda w: w.tabs.case.what_if_bar.leave_out(), "X"),
        Action("reset", "&Reset the What-If", lambda w: w.session.state.reset_what_if(), "Ctrl+R"),
        Action("remove_words", "&Test the Evidence", lambda w: w.tabs.case.why_pane.test_evidence(), "R"),
        Action("next_head", "Next &Head", lambda w: w.session.state.step_head(), "H"),
    )
]
_MODEL: list[Entry] = [
    Action("open_model", "&Open Model…", lambda w: w.files.ask_for_model(), "Ctrl+Shift+M"),
    Action("default_model", "Use the &Default Model", lambda w: w.session.open_model(ModelSource())),
    Action("model_card", "Model &Card", _show_model_card, "Ctrl+I", lambda w: w.session.host.info),
    Action(
        "model_settings",
        "Model &Settings…",
        lambda w: w.files.ask_for_model_settings(),
        "",
        lambda w: w.session.host.takes_hints,
    ),
    Menu("De&vice", _devices),
    None,
    Action("learn", "&Learn from My Sign-offs…", lambda w: w.learning.learn(), "", _can_learn),
    Action(
        "go_back",
        "&Go Back to the Earlier Model",
        lambda w: w.learning.go_back(),
        "",
        lambda w: w.learning.earlier,
    ),
    None,
    Action("cancel", "Ca&ncel Reading or Coding", lambda w: w.session.cancel_work(), "Ctrl+."),
    Action("resume", "&Resume Coding", lambda w: w.session.resume_run()),
]
_VIEW: list[Entry] = [
    _switch("research", "&Research Layout", "for_research", "Ctrl+Shift+R"),
    _switch("hide_identifiers", "&Hide Identifiers", "hides_identifiers", "Ctrl+Shift+I"),
    Menu("&Patient Details", _patient_details),
    None,
    *map(_tab, range(len(TITLES))),
    None,
    Action("zoom_in", "&Larger Text", lambda w: w.appearance.zoom(+1), "Ctrl++ Ctrl+="),
    Action("zoom_out", "&Smaller Text", lambda w: w.appearance.zoom(-1), "Ctrl+-"),
    Action("zoom_reset", "&Normal Text", lambda w: w.appearance.zoom(None), "Ctrl+0"),
    None,
    *(_theme("system", "System &Colours"), _theme("light", "L&ight"), _theme("dark", "&Dark")),
]
_HELP: list[Entry] = [
    Action("manual", "&Manual", lambda w: show_manual(w, w.tabs.manual_page), "F1"),
    Action("shortcuts", "&Keyboard Shortcuts", _show_shortcuts, "Ctrl+/"),
    Action("about", "&About CaseScope", lambda w: about_page(w).open()),
]
# A key with no modifier does nothing while the user is typing in a field.
MENUS = (
    Menu("&File", _FILE),
    Menu("&Case", _CASE),
    Menu("&Review", _REVIEW, _is_review),
    Menu("R&esearch", _RESEARCH, _is_research),
    Menu("&Model", _MODEL),
    Menu("&View", _VIEW),
    Menu("&Help", _HELP),
)
