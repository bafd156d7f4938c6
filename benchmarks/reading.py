"""How reading grows with the input, and how quickly too large an input is refused.

Run `python -m benchmarks.reading`. Each reading has a process of its own, so that its memory is its own.
Peak memory needs Linux or macOS.
"""

import csv
import gzip
import json
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from casescope.errors import InputError
from casescope.limits import MAX_REPORTS
from casescope.readers.read import read_input

SIZES = (10_000, 100_000)
WORDS = ("invasive", "ductal", "carcinoma,\n", "left", "breast\n", "margins", "are", "clear.\n", "grade", "2")


def records(count: int) -> Iterator[dict[str, str]]:
    """Reports of 100 words in some 30 lines, three to a case, with their dates out of order."""
    chance = random.Random(0)
    texts = [" ".join(chance.choices(WORDS, k=99)) for _ in range(100)]
    for number in range(count):
        yield {
            "patient_id": f"{number // 3:08d}",
            "report_id": f"R{number}",
            "report_date": f"{chance.randint(1, 28)}/{chance.randint(1, 12)}/{chance.randint(2019, 2021)}",
            "text": f"{chance.choice(texts)} {number}",
            "primary_site": "C509",
        }


def write_csv(path: Path, count: int) -> None:
    with path.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, next(records(1)))
        writer.writeheader()
        writer.writerows(records(count))


def write_json_lines(path: Path, count: int) -> None:
    with path.open("w") as stream:
        stream.writelines(f"{json.dumps(record)}\n" for record in records(count))


def write_parquet(path: Path, count: int) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_pylist(list(records(count))), path)


def write_hl7(path: Path, count: int) -> None:
    with path.open("w", newline="") as stream:
        for each in records(count):
            results = "".join(f"OBX|1|TX|22637-3||{line}||||||F\r" for line in each["text"].split("\n"))
            stream.write(
                f"MSH|^~\\&||LAB|||20210101||ORU^R01\rPID|1||{each['patient_id']}^^^^MR\r"
                f"OBR|1||{each['report_id']}||||20210101\r{results}"
            )


def write_folder(path: Path, count: int) -> None:
    for each in records(count):
        (path / each["patient_id"]).mkdir(parents=True, exist_ok=True)
        (path / each["patient_id"] / f"{each['report_id']}.txt").write_text(each["text"])


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "CSV": write_csv,
    "JSON Lines": write_json_lines,
    "Parquet": write_parquet,
    "HL7": write_hl7,
    "Folder": write_folder,
}


def packed(start: bytes, piece: bytes, count: int, end: bytes) -> bytes:
    """Gzip members can be chained, so no file has to be built whole."""
    return gzip.compress(start) + gzip.compress(piece * 1000) * (count // 1000) + gzip.compress(end)


def oversized() -> dict[str, bytes]:
    """Gzipped inputs past each limit."""
    header = gzip.compress(b"case_id,text\n")
    record = json.dumps({"mrn": "1", "narrative": "word " * 30}).encode()
    rows = b"".join(b"%d,a\n" % number for number in range(MAX_REPORTS + 1))
    return {
        "2,000,001 reports": header + gzip.compress(rows, 1),
        "2,000,001 reports as JSON": packed(b"[", record + b",", MAX_REPORTS, record + b"]"),
        "A report of 5 GB as JSON": packed(b'[{"text": "', b"a" * 1000, 5_000_000, b'"}]'),
        "A record of 500 MB as JSON": packed(b'[{"text": [', b'"a", ' * 200, 500_000, b'"a"]}]'),
        "2,000,001 reports as HL7": gzip.compress(b"MSH|^~\\&|||||||ORU\rOBR|1\r" * (MAX_REPORTS + 1), 1),
        "17 GB of text": header + gzip.compress(b"1," + b"a" * 999_997 + b"\n") * 17_000,
        "1,001 reports in a case": header + gzip.compress(b"1,a\n" * 1001),
        "A report of 5 GB": header + gzip.compress(b"1,") + gzip.compress(b"a" * 10**6) * 5000,
    }


def measure(path: Path, warm_up: Path | None) -> tuple[float, float, bool]:
    """CPU seconds, peak megabytes, and whether the input was refused."""
    if warm_up:
        read_input(warm_up)  # Imports what the format needs, which would flatter the ratio.
    start, refused = time.process_time(), False
    try:
        read_input(path)
    except InputError:
        refused = True
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.process_time() - start, peak, refused


def main() -> None:
    # A child inherits its parent's peak memory, so the files are written in children too.
    pool = ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        path = Path(folder, "input")
        print(f"| Format | {SIZES[0]:,} reports | {SIZES[1]:,} reports | Ratio | Peak memory |")
        print("|---|---|---|---|---|")
        for name, write in WRITERS.items():
            pool.submit(write, warm_up := Path(folder, f"{name} warm-up"), 30).result()
            results = []
            for size in SIZES:
                pool.submit(write, sample := Path(folder, f"{name} {size}"), size).result()
                results.append(pool.submit(measure, sample, warm_up).result())
            (small, _, _), (large, peak, refused) = results
            if refused:
                raise SystemExit(f"The {name} sample was refused.")
            print(f"| {name} | {small:.2f} s | {large:.2f} s | {large / small:.1f} | {peak:,.0f} MB |")
        print("\n| Past the limit | Outcome | Time | Peak memory |\n|---|---|---|---|")
        for name, content in pool.submit(oversized).result().items():
            path.write_bytes(content)
            seconds, peak, refused = pool.submit(measure, path, None).result()
            print(f"| {name} | {'refused' if refused else 'READ'} | {seconds:.2f} s | {peak:,.0f} MB |")


if __name__ == "__main__":
    main()
