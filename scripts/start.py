"""Set CaseScope up in .venv, then open the window, or with --test run the tests.

It needs nothing but Python. Other arguments go on to `casescope`, or to pytest.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)


def install(target: str) -> None:
    """Install once, and again only when the requirements change."""
    requirements = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(requirements + target.encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    print("Installing CaseScope into .venv. The first time, this takes a few minutes.", file=sys.stderr)
    command = [
        str(PYTHON),
        "-m",
        "pip",
        "install",
        "--quiet",
        "--constraint",
        "constraints.txt",
        "--editable",
        target,
    ]
    if subprocess.run(command, cwd=ROOT, check=False).returncode:
        sys.exit("The installation failed; pip says why above.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("CaseScope needs Python {}.{} or later.".format(*OLDEST_PYTHON))
    if arguments[:1] == ["--test"]:
        install(".[test]")
        return subprocess.run([str(PYTHON), "-m", "pytest", *arguments[1:]], cwd=ROOT, check=False).returncode
    install(".")
    return subprocess.run([str(PYTHON), str(ROOT / "main.py"), *arguments], check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
