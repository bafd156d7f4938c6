"""With no real card, the CUDA tests run on a simulated one."""

import subprocess
import sys

import pytest
import torch

MARKED = ["tests/core/scoring/test_cuda.py", "tests/app/window/test_on_a_gpu.py"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="the CUDA tests run on the real card")
def test_the_cuda_tests_pass_on_a_simulated_card(pytestconfig):
    command = [sys.executable, "-m", "pytest", "-p", "tests.simulated_card", "-p", "no:cacheprovider", "-q"]
    done = subprocess.run(
        [*command, *MARKED], cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False
    )
    assert (done.returncode, "skipped" in done.stdout) == (0, False), done.stdout[-5000:]
