"""`predict` with workers, and under torchrun."""

import multiprocessing
import os
import socket
import subprocess
import sys
from concurrent.futures import wait
from itertools import count
from pathlib import Path

import pytest

from casescope.checkpoints.model_file import write_model
from casescope.pipeline import processes
from casescope.pipeline.scorer import Scorer
from tests.builders import random_case, random_model

MAIN = Path(__file__).parents[3] / "main.py"
CASES = 300


@pytest.fixture
def predict(tmp_path):
    """The arguments for an input of five steps."""
    rows = (f"p{n},{random_case(n, 1).reports[0].text}{'.' * 3500}" for n in range(CASES))
    (tmp_path / "in.csv").write_text("\n".join(["case_id,text", *rows]))
    write_model(random_model(), tmp_path / "model.safetensors")
    return ["predict", tmp_path / "in.csv", "--model", tmp_path / "model.safetensors", "--device", "cpu"]


@pytest.fixture
def ctrl_c_in_the_third_step(monkeypatch):
    numbers, results = count(1), Scorer.results

    def interrupted(*given):
        if next(numbers) == 3:
            raise KeyboardInterrupt
        return results(*given)

    monkeypatch.setattr(Scorer, "results", interrupted)


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_worker_gives_the_same_bytes_even_if_it_is_killed(cli, predict, monkeypatch, is_killed):
    alone, score, ask, asked = cli(*predict, "--workers", 1)[1], processes.Processes.score, processes._ask, []

    def once_ready(self, *given):
        wait(self._pools.values(), 120)
        return score(self, *given)

    def counted(*given):
        for child in multiprocessing.active_children() if is_killed else ():
            child.kill()
        asked.append(ask(*given))
        return asked[-1]

    monkeypatch.setattr(processes.Processes, "score", once_ready)
    monkeypatch.setattr(processes, "_ask", counted)
    _, out, errors = cli(*predict, "--workers", 2)
    assert (out, "ended early" in errors, asked[0].exception() is not None) == (alone, is_killed, is_killed)


@pytest.mark.usefixtures("ctrl_c_in_the_third_step")
def test_ctrl_c_ends_the_workers_and_keeps_the_finished_rows_beside_the_old_output(cli, predict, tmp_path):
    (output := tmp_path / "codes.csv").write_text("earlier")
    assert cli(*predict, "--workers", 2, "-o", output)[0] == 130
    assert (multiprocessing.active_children(), output.read_text()) == ([], "earlier")
    kept = (tmp_path / "codes.csv.partial").read_bytes().decode()
    assert 100 < kept.count("\n") < CASES
    assert cli(*predict)[1].startswith(kept)


@pytest.mark.usefixtures("ctrl_c_in_the_third_step")
def test_an_interrupted_workspace_goes_on_where_it_stopped(cli, predict, tmp_path):
    arguments = *predict, "-o", tmp_path / "work.casescope"
    assert cli(*arguments, "--workers", 2)[0] == 130
    assert multiprocessing.active_children() == []
    assert 100 < int(cli(*arguments)[2].split("Coded ")[1].split()[0]) < CASES - 100


def test_a_small_input_starts_no_worker(cli, predict, monkeypatch):
    monkeypatch.setattr(processes, "_new_pool", lambda: pytest.fail("A worker was started."))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert cli(*predict)[1].count("\n") == CASES + 1


@pytest.mark.parametrize("number", ["0", "-1", "two"])
def test_a_bad_number_of_workers_is_refused(cli, predict, number):
    status, _, errors = cli(*predict, f"--workers={number}")
    assert (status, "from 1 to 256" in errors) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_ranks_write_what_one_process_does(cli, predict, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    done = subprocess.run(
        [sys.executable, *torchrun, f"--master-port={port}", MAIN, *predict],
        env=os.environ
        | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "XDG_CONFIG_HOME": str(tmp_path)},
        capture_output=True,
        timeout=120,
        check=True,
    )
    assert done.stdout.decode() == cli(*predict)[1]
    assert done.stderr.decode().count(f"{CASES} cases") == 1
