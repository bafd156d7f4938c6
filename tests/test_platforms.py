"""What differs on Windows and macOS, as far as it can be simulated."""

import sys
from contextlib import closing
from pathlib import Path

import pytest

from casescope.errors import OutputError
from casescope.output import replacing
from casescope_app import actions, launcher
from scripts import start
from tests.core.workspace import samples


@pytest.mark.parametrize(
    ("platform", "cuda", "build"),
    [
        *(("linux", None, "cpu"), ("linux", 11, "cpu"), ("linux", 12, "cu126"), ("linux", 13, None)),
        *(("win32", None, None), ("win32", 12, "cu126"), ("win32", 13, "cu130"), ("darwin", None, None)),
    ],
)
def test_the_torch_build_suits_the_machine(platform, cuda, build):
    assert start.torch_build(platform, cuda) == build


def test_the_usual_torch_is_used_where_pytorchs_builds_are_out_of_reach(monkeypatch, tmp_path, capsys):
    commands = []

    def succeeds(*arguments, quietly=False):
        commands.append(arguments)
        return "--editable" in arguments

    monkeypatch.setattr(start, "succeeds", succeeds)
    monkeypatch.setattr(start, "torch_build", lambda *_: "cpu")
    monkeypatch.setattr(start, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(start, "PYTHON", Path(sys.executable))
    start.install(".")
    assert [command[-1] for command in commands if "install" in command] == ["torch", "."]
    assert "the usual one is used" in capsys.readouterr().err


def test_a_folder_that_denies_writing_is_tried_once(monkeypatch, tmp_path):
    """Windows calls such a folder writable, so that mkstemp would try two thousand million names."""
    tries = []

    def deny(path, *_):
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as patch:
        patch.setattr("os.open", deny)
        with pytest.raises(OutputError, match="Access is denied"), replacing(tmp_path / "codes.csv"):
            pass
    assert len(tries) == 1


def test_commits_reach_the_disk_on_macos(tmp_path):
    with closing(samples.coded_review(tmp_path / "work.casescope")) as review:
        assert review.database.value("PRAGMA fullfsync") == 1


def test_no_shortcut_is_one_of_macos_own():
    entries = [each for menu in actions.MENUS for each in menu.actions()]
    keys = [key for each in entries for key in each.keys_on("darwin")]
    assert {"Ctrl+H", "Ctrl+M", "Ctrl+Space", "Ctrl+Tab"}.isdisjoint(keys)
    assert len(set(keys)) == len(keys) == sum(len(each.keys_on("linux")) for each in entries)


def test_the_launcher_needs_no_console(monkeypatch):
    for name, value in (("stdout", None), ("stderr", None), ("argv", ["casescope-window", "--no-such-flag"])):
        monkeypatch.setattr(sys, name, value)
    assert launcher.main() == 2
    sys.stdout.close()


@pytest.mark.parametrize(
    ("cuda", "cards", "build"),
    [
        (13, [7.0], "cu126"),
        (13, [6.1], "cu126"),
        (12, [12.0], "cu128"),
        (13, [6.1, 12.0], None),
        (12, [3.5], "cpu"),
    ],
)
def test_the_torch_build_has_kernels_for_the_card(cuda, cards, build):
    assert start.torch_build("linux", cuda, cards) == build
