"""Set CaseScope up in .venv, then open the window, or with --test run the tests.

It needs nothing but Python. Other arguments go on to `casescope`, or to pytest.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = (3, 11)
TORCH_BUILDS = "https://download.pytorch.org/whl"


def driver_cuda() -> int | None:
    """The newest major version of CUDA that the NVIDIA driver runs; None without a card."""
    if not (tool := shutil.which("nvidia-smi")):
        return None
    result = subprocess.run([tool], capture_output=True, text=True, errors="replace", check=False)
    found = re.search(r"CUDA (?:\w+ )?Version: *(\d+)", result.stdout)
    return int(found[1]) if found and not result.returncode else None


def compute_capabilities() -> list[float]:
    """Of each card. Empty if the driver is too old to say."""
    command = [shutil.which("nvidia-smi") or "nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return [float(each) for each in re.findall(r"(?m)^(\d+\.\d+)\s*$", result.stdout)]


def torch_build(platform: str, cuda: int | None, capabilities: Sequence[float] = ()) -> str | None:
    """None where the usual one suits: that has CUDA 13 on Linux, and no CUDA on Windows and macOS.

    cu126 has kernels for capabilities 5.0 to 9.0, and the later builds from 7.5 up. The best card decides.
    """
    best = max(capabilities, default=8.0)
    if cuda is None or cuda < 12 or best < 5:
        return "cpu" if platform == "linux" else None
    if best < 7.5 or (cuda == 12 and best < 10):
        return "cu126"
    if cuda == 12:
        return "cu128"  # Last built for torch 2.11.
    return "cu130" if platform == "win32" else None


def succeeds(*arguments: str, quietly: bool = False) -> bool:
    return not subprocess.run(
        [str(PYTHON), *arguments], cwd=ROOT, capture_output=quietly, check=False
    ).returncode


def pip_install(*arguments: str, pins_torch: bool, quietly: bool = False) -> bool:
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    constraints = ENVIRONMENT / "constraints.txt"
    constraints.write_text("\n".join(pin for pin in pins if pins_torch or not pin.startswith("torch==")))
    return succeeds(
        "-m", "pip", "install", "--quiet", "--constraint", str(constraints), *arguments, quietly=quietly
    )


def has_torch() -> bool:
    return succeeds("-m", "pip", "show", "torch", quietly=True)


def install_torch() -> None:
    """A torch that is there already stays: the user may have chosen it."""
    cuda = driver_cuda()
    build = torch_build(sys.platform, cuda, compute_capabilities() if cuda else ())
    if build is None or has_torch():
        return
    index = "--retries", "1", "--index-url", f"{TORCH_BUILDS}/{build}"
    if not pip_install(*index, "torch", pins_torch=build != "cu128", quietly=True):
        cost = "It is several GB larger." if build == "cpu" else "It may not run on this GPU."
        print(
            f"PyTorch's {build} build cannot be had here, so the usual one is used. {cost}", file=sys.stderr
        )


def install(target: str) -> None:
    """Install once, and again only when the requirements change."""
    requirements = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(requirements + target.encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    print("Installing CaseScope into .venv. The first time, this takes a few minutes.", file=sys.stderr)
    install_torch()
    if not pip_install("--editable", target, pins_torch=not has_torch()):
        sys.exit("The installation failed; pip says why above.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("CaseScope needs Python {}.{} or later.".format(*OLDEST_PYTHON))
    if arguments[:1] == ["--test"]:
        install(".[test]")
        # The tests' models are too small to gain from threads, so each core takes tests of its own.
        command = [str(PYTHON), "-m", "pytest", "-n", "logical", "--maxprocesses", "4", *arguments[1:]]
        return subprocess.run(
            command, cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=False
        ).returncode
    install(".")
    return subprocess.run([str(PYTHON), str(ROOT / "main.py"), *arguments], check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
