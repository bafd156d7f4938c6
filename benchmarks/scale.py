"""`casescope predict` on raw TCGA reports: time, peak memory and the share outside torch. On Linux."""

import csv
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.common import parser_with_data, peak_of_command, print_table, seconds_of_command, tcga
from casescope import Case
from casescope.pipeline.scorer import Inline, Scorer


def write_table(texts: list[str], count: int, folder: Path) -> Path:
    table = folder / f"{count}.csv"
    with table.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["case_id", "text"])
        writer.writerows((f"case-{number}", text) for number, text in enumerate(islice(cycle(texts), count)))
    return table


def compare(tables: dict[int, Path], other: Path | None, repeats: int) -> Iterator[list[str]]:
    """A row for each table but the first, which gives the start-up."""

    def measure(table: Path) -> tuple[float, float, float]:
        arguments: list[str | Path] = ["predict", table, "-o", table.with_name("codes.csv")]
        return *peak_of_command(*arguments), seconds_of_command(*arguments, main=other) if other else 0

    # A shared machine's speed drifts, so the runs take turns.
    start_up, *results = np.median([list(map(measure, tables.values())) for _ in range(repeats)], axis=0)
    for count, result in zip(list(tables)[1:], results, strict=True):
        ours, _, theirs = result - start_up
        beside = f"{theirs:.1f} s: {theirs / ours:.1f}x" if other else "-"
        yield [f"{count:,}", f"{ours:.1f} s", f"{result[1]:,.0f} MB", beside]


def time_by_part(cases: list[Case]) -> tuple[float, float]:
    """A report's milliseconds on one thread: in the networks, and in all else from text to answers."""
    import torch

    from casescope.checkpoints.load import open_model
    from casescope.devices.choosing import choose_device
    from casescope.scoring.engine import Engine
    from casescope_resources import DEFAULT_MODEL

    torch.set_num_threads(1)
    engine = Engine(open_model(DEFAULT_MODEL, None), choose_device("cpu"))
    start_read, computing = engine._start_read, [0.0]

    def timed(*batch: Any) -> Any:
        computing[0] -= time.process_time()
        result = start_read(*batch)
        computing[0] += time.process_time()
        return result

    started = time.process_time()
    with patch.object(engine, "_start_read", timed):
        list(Inline().score(Scorer(engine), cases, len(cases)))
    rest = time.process_time() - started - computing[0]
    return 1000 * computing[0] / len(cases), 1000 * rest / len(cases)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--reports", type=int, nargs="+", default=[7000, 20_000])
    parser.add_argument("--beside", type=Path, metavar="MAIN.PY", help="also time another checkout")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    cases = tcga(args.data, "reports")
    texts = [case.reports[0].text for case in cases]
    with tempfile.TemporaryDirectory() as folder:
        tables = {count: write_table(texts, count, Path(folder)) for count in (1, *args.reports)}
        header = ["Reports", "Time, less start-up", "Peak of the main process", "The other checkout"]
        print_table(header, compare(tables, args.beside, args.repeats))
    inside, outside = time_by_part(cases)
    print(f"\n{inside:.2f} ms in torch, {outside:.2f} ms ({outside / (inside + outside):.0%}) outside.")


if __name__ == "__main__":
    main()
