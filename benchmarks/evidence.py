"""How faithful each way of ranking words is, by deleting them (DeYoung et al. 2020).

Comprehensiveness is how far the predicted class's probability falls without the top words; higher is better.
Sufficiency is how far it falls with only those words; lower is better. The tasks take turns over the cases.
"""

import time
from collections.abc import Callable, Sequence

import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch import Tensor

from benchmarks.common import machine, parser_with_data, print_table, tcga, word_encoder
from casescope import Case
from casescope.arrays import Floats, Ints
from casescope.checkpoints.load import open_model
from casescope.devices.choosing import choose_device
from casescope.encoders.packing import pad
from casescope.encoders.words.plain import Cnn
from casescope.explain.contributions import Question
from casescope.explain.evidence import (
    log_odds,
    probabilities_without,
    top_words,
    word_attention,
    word_evidence,
)
from casescope.scoring.by_part import as_read
from casescope.scoring.engine import Engine
from casescope_resources import DEFAULT_MODEL

SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
STEPS = 16
Ranking = Callable[[Engine, Case, str], Floats]


def read_ids(engine: Engine, case: Case) -> list[Ints]:
    encoder = word_encoder(engine.model)
    return [encoder.tokenizer.ids(report)[: encoder.net.max_words] for report in case.reports]


def shipped(engine: Engine, case: Case, task: str) -> Floats:
    return np.concatenate(
        [words.scores for words in word_evidence(engine, case, Question(task)).reports if words]
    )


def integrated_gradients(engine: Engine, case: Case, task: str) -> Floats:
    net = word_encoder(engine.model).net
    reports = read_ids(engine, case)
    ids = [torch.from_numpy(pad([each])) for each in reports]
    chosen = int(engine.predict(case).logits[task][-1].argmax())

    def margin(*vectors: Tensor) -> Tensor:
        embeddings = [
            net.encode(each, (words != 0).expand(len(each), -1))
            for each, words in zip(vectors, ids, strict=True)
        ]
        return log_odds(
            engine.logits_at(torch.stack(embeddings, dim=1), len(ids) - 1, case, task, None), chosen
        )

    parts = IntegratedGradients(margin).attribute(tuple(net.embedding(each) for each in ids), n_steps=STEPS)
    return np.concatenate(
        [part[0].sum(dim=1).numpy()[: len(each)] for part, each in zip(parts, reports, strict=True)]
    )


def attention(engine: Engine, case: Case, task: str) -> Floats:
    """Case attention, times HiSAN's word attention or the share of a CNN's maxima that cover the word."""
    net = word_encoder(engine.model).net
    weights = engine.predict(case).attention[:, -1].mean(axis=0)
    if isinstance(net, Cnn):
        within = [pooling_shares(net, ids) for ids in read_ids(engine, case)]
    else:
        within = [word_attention(engine, report).scores for report in case.reports]
    return np.concatenate([weight * words for weight, words in zip(weights, within, strict=True)])


def pooling_shares(net: Cnn, ids: Ints) -> Floats:
    wins = np.zeros(len(ids) + 2 * max(net.settings.windows))
    vectors = net.embedding(torch.from_numpy(np.pad(ids, (0, max(net.settings.windows))))).T
    for layer, window in zip(net.convolutions, net.settings.windows, strict=True):
        np.add.at(wins, layer(vectors).argmax(dim=1).numpy()[:, None] + np.arange(window), 1 / window)
    shares: Floats = wins[: len(ids)] / wins.sum()
    return shares


def chance(engine: Engine, case: Case, task: str) -> Floats:
    words = sum(map(len, read_ids(engine, case)))
    return np.random.default_rng(words).random(words)


def measure(name: str, ranking: Ranking, engine: Engine, cases: Sequence[Case]) -> list[str]:
    falls, times = [], []
    for number, case in enumerate(cases):
        answers = engine.predict(case).answers[-1]
        tasks = [task for task, answer in answers.items() if not answer.flag]
        task = tasks[number % len(tasks)]
        started = time.perf_counter()
        scores = ranking(engine, case, task)
        times += [time.perf_counter() - started] * (len(case.reports) == 5)
        tops = [top_words(scores, share) for share in SHARES]
        borders = np.cumsum([len(ids) for ids in read_ids(engine, case)])[:-1]
        removals = [np.split(each, borders) for each in (*tops, *(~top for top in tops))]
        left = probabilities_without(engine, case, Question(task), answers[task].guess, removals)
        falls.append(answers[task].guess_probability - np.array(left))
    without, only = np.mean(falls, axis=0).reshape(2, -1)
    speed = f"{1000 * np.median(times):.0f} / {1000 * max(times):.0f}" if times else "-"
    return [name, *(" / ".join(f"{value:.3f}" for value in each) for each in (without, only)), speed]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--split", default="val")
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--model", type=type(DEFAULT_MODEL), default=DEFAULT_MODEL)
    args = parser.parse_args()
    engine, cases = Engine(open_model(args.model), choose_device("cpu")), tcga(args.data, "cases", args.split)
    cases = [case for case in cases if as_read(engine, case) is case]  # Every ranking gets the same words.
    cases = [cases[index] for index in np.random.default_rng(0).permutation(len(cases))[: args.cases]]
    rankings = {"Gradient x input (shipped)": shipped, "Integrated gradients": integrated_gradients}
    rankings |= {"Attention": attention, "Random": chance}
    print(f"{len(cases)} {args.split} cases; {machine()}")
    shares = " / ".join(f"{share:.0%}" for share in SHARES)
    header = ["Ranking", f"Comprehensiveness at {shares}", "Sufficiency", "ms for 5 reports, median / most"]
    print_table(header, (measure(name, ranking, engine, cases) for name, ranking in rankings.items()))


if __name__ == "__main__":
    main()
