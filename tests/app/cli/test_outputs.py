"""No output replaces a workspace or an input, and one that cannot be written says so."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.core.workspace import samples

REPORTS = "case_id,text\nA,Left breast: invasive ductal carcinoma.\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs pipes and resource limits")


@pytest.fixture
def reports(tmp_path):
    (tmp_path / "in.csv").write_text(REPORTS)
    return tmp_path / "in.csv"


@pytest.fixture
def reviewed(tmp_path):
    review = samples.coded_review(tmp_path / "review.casescope")
    review.accept(0)
    review.close()
    return tmp_path / "review.casescope"


def run_program(*arguments, before="", **options):
    program = f"import sys\nfrom casescope_app.cli import main\n{before}\nsys.exit(main(sys.argv[1:]))"
    paths = os.pathsep.join(str(Path(__file__).parents[3] / each) for each in ("core", "app", "resources"))
    command = [sys.executable, "-B", "-c", program, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, text=True, timeout=120, **options)


@pytest.mark.parametrize("name", ["review.casescope", "renamed.csv"])
@pytest.mark.parametrize(
    "command",
    [
        "predict IN --import-notes OUT",
        "predict IN -o OUT",
        "score IN IN --lines --segments OUT",
        "summarize IN -o OUT",
    ],
)
def test_no_output_replaces_a_reviewed_workspace(cli, reports, reviewed, command, name):
    target = reviewed.rename(reviewed.with_name(name))
    before = target.read_bytes()
    status, _, errors = cli(*({"IN": reports, "OUT": target}.get(word, word) for word in command.split()))
    assert (status, target.read_bytes()) == (2, before)
    assert "Choose another name" in errors


@pytest.mark.parametrize("flag", ["-o", "--import-notes"])
def test_no_output_replaces_the_input(cli, reports, flag):
    assert "also an input" in cli("predict", reports, flag, reports)[2]
    assert reports.read_text() == REPORTS


@pytest.mark.parametrize("extra", [[], ["--history"]])
def test_no_export_replaces_a_file_that_was_imported(cli, reports, tmp_path, extra):
    work, later = tmp_path / "work.casescope", tmp_path / "later.csv"
    later.write_text(REPORTS.replace("A,", "B,"))
    for source in (reports, later):
        cli("add", work, source)
    for source in (reports, later):
        before = shutil.copy(source, tmp_path / "before")
        assert cli("export", work, "-o", source, *extra)[0] == 2
        assert source.read_bytes() == Path(before).read_bytes()


@posix_only
def test_results_are_written_though_nobody_reads_the_notices(reports, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    status = run_program("predict", reports, "-o", tmp_path / "out.csv", stderr=writing).returncode
    os.close(writing)
    assert (status, "C50" in (tmp_path / "out.csv").read_text()) == (0, True)


@posix_only
@pytest.mark.parametrize(("cases", "limit"), [(300, 4000), (2, 300)])
@pytest.mark.parametrize("name", ["out.xlsx", "out.csv"])
def test_a_full_disk_is_one_line_and_leaves_nothing(tmp_path, name, cases, limit):
    samples.coded_review(tmp_path / "work.casescope", samples.cohort(cases)).close()
    fill_disk = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"
    arguments = "export", tmp_path / "work.casescope", "-o", tmp_path / name
    result = run_program(*arguments, before=fill_disk, capture_output=True)
    [line] = result.stderr.splitlines()
    assert (result.returncode, "Cannot write" in line) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["work.casescope"]
