"""CaseScope beside nci-fresco 0.2.7, on the same weights, reports and threads. It needs no Qt.

Install the peer first: `pip install --no-deps nci-fresco==0.2.7`. Without it, only CaseScope is timed.
The weights are random, so the second opinion nearly always disagrees, which is its slowest path.
"""

import csv
import json
import tempfile
import time
from argparse import BooleanOptionalAction
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.common import machine, parser_with_data, print_table, seconds_of_command, tcga, word_encoder
from casescope import load_model, read_cohort
from casescope.arrays import Floats, Ints
from casescope.checkpoints.model_file import write_model
from casescope.devices.choosing import choose_device
from casescope.devices.faults import guarded
from casescope.encoders.words.encoder import WordEncoder
from casescope.encoders.words.plain import Cnn, CnnSettings, Hisan, HisanSettings
from casescope.model import Model
from casescope.model_info import Task
from casescope.nets.case_context import CaseLevelContext
from casescope.nets.projection import Projection
from casescope.oncology.terms import default_names
from casescope.text.tokenizer import Tokenizer
from casescope.text.vocabulary import Vocabulary
from casescope.text.words import StandInSplitter

CLASSES = {"site": 70, "subsite": 326, "laterality": 7, "histology": 639, "behavior": 4}
WORDS, WORD_SIZE, MAX_WORDS = 30_000, 300, 3000
REPEATS = 3
PEER_SAMPLE = 256
"""FrESCO remembers nothing from one report to the next, so a sample's time can be scaled up."""


def class_labels(task: str, count: int, icd_o: bool) -> tuple[str, ...]:
    """A real model's are ICD-O codes, and only those get a second opinion."""
    codes = sorted(default_names().get(task, ())) if icd_o else []
    return tuple(codes[:count] if len(codes) >= count else map(str, range(count)))


def stock_model(kind: str, vocabulary: Vocabulary, icd_o: bool) -> Model:
    """FrESCO's stock sizes, with random weights."""
    torch.manual_seed(0)
    classes = list(CLASSES.values())
    shared: dict[str, Any] = {
        "vocabulary_size": len(vocabulary),
        "word_size": WORD_SIZE,
        "max_words": MAX_WORDS,
    }
    net: Cnn | Hisan
    if kind == "CNN":
        net = Cnn(
            CnnSettings(**shared, bag_of_embeddings=False, windows=(3, 4, 5), filters=(300,) * 3), classes
        )
    else:
        net = Hisan(
            HisanSettings(**shared, bag_of_embeddings=False, heads=8, head_size=50, words_per_line=15),
            classes,
        )
    tasks = [Task(name, class_labels(name, count, icd_o)) for name, count in CLASSES.items()]
    encoder = WordEncoder(Tokenizer(StandInSplitter(), vocabulary, len(vocabulary)), net)
    return Model(kind, tasks, CaseLevelContext(classes, net.size), encoder)


def write_data_folder(folder: Path, reports: Sequence[Ints], vocabulary: Vocabulary) -> Path:
    folder.mkdir()
    (folder / "id2word_fold0.json").write_text(json.dumps(dict(enumerate(vocabulary.words))))
    (folder / "id2labels_fold0.json").write_text(json.dumps({"site": {"0": "0"}}))
    with (folder / "data_fold0.csv").open("w", newline="") as stream:
        rows = ((row, json.dumps(ids.tolist()), "0", "test") for row, ids in enumerate(reports))
        csv.writer(stream).writerows([("group", "X", "site", "split"), *rows])
    return folder


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def time_predict(folder: Path, model: Path, device: str) -> float:
    output = folder.with_suffix(".csv")
    return seconds_of_command("predict", folder, "--model", model, "--device", device, "-o", output)


class Peer:
    """FrESCO's own modules, holding our model's weights. Only their forward passes are timed."""

    def __init__(self, model: Model, device: str) -> None:
        from fresco.models import clc, mtcnn, mthisan

        net, self._device = word_encoder(model).net, device
        matrix = net.embedding.weight.numpy().copy()
        if isinstance(net, Cnn):
            self._encoder = mtcnn.MTCNN(matrix, CLASSES, [3, 4, 5], [300] * 3, bag_of_embeddings=False)
        else:
            self._encoder = mthisan.MTHiSAN(matrix, CLASSES, 15, MAX_WORDS // 15)
        self._context = clc.CaseLevelContext(CLASSES, net.size, device=device)
        for theirs, ours in ((self._encoder, net), (self._context, model.context)):
            weights = ours.state_dict()
            for number, name in enumerate(CLASSES):
                for part in ("weight", "bias"):
                    weights[f"classify_layers.{name}.{part}"] = weights.pop(
                        f"classify_layers.{number}.{part}"
                    )
            theirs.load_state_dict(weights)
            theirs.eval().to(device)

    @torch.no_grad()
    def site_logits(self, ids: Ints, batch: int) -> Floats:
        with guarded(torch.device(self._device)):
            batches = torch.split(torch.from_numpy(ids).to(self._device), batch)
            embeddings = torch.cat([self._encoder(each, return_embeds=True)[1] for each in batches])
            logits = self._context(
                embeddings[:, None], torch.ones(len(ids), dtype=torch.long, device=self._device)
            )
        result: Floats = logits["site"][:, 0].cpu().numpy()
        return result


class PeerTimes:
    """FrESCO's seconds for a word, on a sample whose lengths are spread as those of all the reports."""

    def __init__(self, model: Model, reports: Sequence[Ints], device: str) -> None:
        self._peer, by_length = Peer(model, device), sorted(reports, key=len)
        middles = (np.arange(PEER_SAMPLE) + 0.5) * len(reports) / PEER_SAMPLE
        self._ids = padded([by_length[int(middle)] for middle in middles])
        sizes = (1, 2, 4) if device == "cpu" else (1, 4, 32, 128)
        self.best_size = min(sizes, key=lambda size: self._time(self._ids[4::8], size, REPEATS))

    def best(self) -> float:
        return self._time(self._ids, self.best_size)

    def default(self) -> float:
        return self._time(np.random.default_rng(0).permutation(self._ids), 128)

    def gap(self, reports: Sequence[Ints], ours: Floats) -> float:
        # Beside a full-length report, FrESCO's result no longer depends on the batch.
        ids = padded([*reports, np.ones(MAX_WORDS, dtype=np.int64)])
        return float(np.abs(ours - self._peer.site_logits(ids, len(ids))[:-1]).max())

    def _time(self, ids: Ints, size: int, repeats: int = 1) -> float:
        return seconds(lambda: self._peer.site_logits(ids, size), repeats) / int(np.count_nonzero(ids))


def padded(reports: Sequence[Ints]) -> Ints:
    ids = np.zeros((len(reports), MAX_WORDS), dtype=np.int64)
    for row, report in zip(ids, reports, strict=True):
        row[: len(report)] = report[:MAX_WORDS]
    return ids


def describe_arithmetic_limit(reports: Sequence[Ints]) -> str:
    """HiSAN's matrix products that no table can spare, at the best rate of one large product."""
    width, per_line = 400, 15
    lines = np.ceil(np.minimum(list(map(len, reports)), MAX_WORDS) / per_line)
    operations = 2 * width * np.mean(lines * (3 * width + per_line**2 + lines))
    project, rows = Projection(torch.randn(3 * width, width)), torch.randn(4096, width)
    rate = 2 * 3 * width * rows.numel() / min(seconds(lambda: project(rows)) for _ in range(30))
    return (
        f"HiSAN needs {operations / 1e6:.0f} MFLOP a report. At {rate / 1e9:.0f} GFLOPS, the CPU allows "
        f"{rate / operations:,.0f} reports a second."
    )


def compare(
    model: Model, reports: Sequence[Ints], folders: dict[int, Path], device: str, ours_only: bool
) -> Iterator[list[str]]:
    """A row for each folder but the first, which gives the start-up."""
    path = folders[1].with_name(f"{model.name}.safetensors")
    write_model(model, path)
    peer = None if ours_only else PeerTimes(model, reports, device)
    # A shared machine's speed drifts, so the two take turns.
    rounds = [
        [peer.best() if peer else 0, *(time_predict(folder, path, device) for folder in folders.values())]
        for _ in range(REPEATS)
    ]
    best, start_up, *totals = np.median(rounds, axis=0)
    if peer:
        cases = read_cohort(folders[max(folders)]).cases[:31]
        ours = np.concatenate([each.logits["site"] for each in load_model(path, device).predict_all(cases)])
        default, gap = peer.default(), peer.gap(reports[: len(cases)], ours)
    for count, total in zip(list(folders)[1:], totals, strict=True):
        taken, words = total - start_up, sum(min(len(ids), MAX_WORDS) for ids in reports[:count])
        theirs = ["-"] * 4
        if peer:
            theirs = [
                f"{best * words:.1f} s ({peer.best_size} at a time)",
                f"{default * words:.0f} s",
                f"{best * words / taken:.1f}x / {default * words / taken:.0f}x",
                f"{gap:.0e}",
            ]
        yield [model.name, f"{count:,}", f"{taken:.2f} s", *theirs]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--reports", type=int, nargs="+", default=[6000])
    parser.add_argument("--icd-o", action=BooleanOptionalAction, default=True, help="ICD-O codes as classes")
    parser.add_argument("--ours-only", action="store_true", default=find_spec("fresco") is None)
    args = parser.parse_args()
    device = choose_device(args.device)

    documents = [StandInSplitter().words(case.reports[0].text) for case in tcga(args.data, "reports")]
    vocabulary = Vocabulary.from_documents(documents, 1, WORDS - 2)
    shuffled = [vocabulary.ids(documents[i]) for i in np.random.default_rng(0).permutation(len(documents))]
    reports = list(islice(cycle(shuffled), max(args.reports)))
    del documents
    print(f"{np.mean(list(map(len, reports))):.0f} words a report; {device.description}; {machine()}")
    print(describe_arithmetic_limit(shuffled))
    with tempfile.TemporaryDirectory() as scratch:
        inputs = {1: [reports[0][:5]]} | {count: reports[:count] for count in args.reports}
        folders = {
            count: write_data_folder(Path(scratch) / str(count), ids, vocabulary)
            for count, ids in inputs.items()
        }
        models = (stock_model(kind, vocabulary, args.icd_o) for kind in ("HiSAN", "CNN"))
        print_table(
            ["Encoder", "Reports", "CaseScope", "FrESCO's best", "FrESCO's default", "Speed-up", "Logit gap"],
            (
                row
                for model in models
                for row in compare(model, reports, folders, device.name, args.ours_only)
            ),
        )


if __name__ == "__main__":
    main()
