"""Patients' text is left nowhere, and shown only where it is wanted."""

import subprocess
import sys
import time
from contextlib import closing

import pytest

from casescope.readers.read import read_input
from casescope.text.identifiers import hide
from tests.core.workspace import samples

KILLED = """
import os, signal, sys
from pathlib import Path
from casescope.exports.tables import write_table
from tests.core.workspace import samples

folder = Path(sys.argv[1])
looked_at, decided = (samples.coded_review(folder / f"{name}.casescope", scratch=True) for name in "ab")
decided.accept(0)

def rows():
    yield from [["Quackenbush"]] * 5000
    os.kill(os.getpid(), signal.SIGKILL)

write_table(folder / "out.xlsx", "Cases", rows())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="has no SIGKILL")
def test_a_killed_process_leaves_only_what_was_decided(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = subprocess.run([sys.executable, "-c", KILLED, tmp_path], cwd=pytestconfig.rootpath, check=False)
    deadline = time.monotonic() + 30
    while len(list(tmp_path.iterdir())) > 1 and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (done.returncode, [each.name for each in tmp_path.iterdir()]) == (-9, ["b.casescope"])


def test_reading_its_folder_leaves_a_workspace_locked(tmp_path):
    (tmp_path / "a.txt").write_text("Colon: polyp.")
    write = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    with closing(samples.new_review(tmp_path / "w.casescope")) as review:
        assert read_input(tmp_path).report_count == 1
        other = subprocess.run([sys.executable, "-c", write, review.path], capture_output=True, check=False)
    assert b"database is locked" in other.stderr


@pytest.mark.parametrize(
    "line",
    [
        "Patient Name: <O'Neil, Mary Ann> MRN: <A77> DOB: <2 Jan 1960>",
        "Accession #: <S24-123>   Collected <03/04/2024> 09:15",
        "Reported to Dr. <Ana Peña> on <March 5, 2024>, phone <(555) 123-4567>.",
        "Electronically signed by <J. Smith, MD> today",
        'Received in formalin, labeled "<Doe, Jane>", is a 3.5 x 2.0 x 1.5 cm mass.',
        "Gleason 3+4=7, 2/12 nodes, pT2 pN1, Ki-67 20%, 8500/3, ER 90%, blocks A1-A12.",
    ],
)
def test_identifiers_are_hidden_and_findings_are_not(line):
    parts = line.replace(">", "<").split("<")
    hidden = (
        "".join(each if each == " " else "•" for each in part) if at % 2 else part
        for at, part in enumerate(parts)
    )
    assert hide("".join(parts)) == "".join(hidden)
