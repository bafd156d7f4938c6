"""Small random models and cases."""

from dataclasses import replace
from itertools import product

import numpy as np
import torch

from casescope.api.models import Predictor
from casescope.cases import Case, Report
from casescope.devices.choosing import choose_device
from casescope.encoders.words.encoder import WordEncoder
from casescope.encoders.words.plain import Cnn, CnnSettings, Hisan, HisanSettings
from casescope.model import Model
from casescope.model_info import Task
from casescope.nets.case_context import CaseLevelContext
from casescope.scoring.engine import Engine
from casescope.text.tokenizer import Tokenizer
from casescope.text.vocabulary import Vocabulary
from casescope.text.words import WordSplitter

WORDS = [a + b for a in "abcdef" for b in "uvwxyz"]
VOCABULARY = Vocabulary(("<pad>", *WORDS, "<unk>"), len(WORDS) + 1)
TASKS = (Task("site", ("C18", "C34", "C50")), Task("side", ("left", "right")))
MAX_WORDS = 40


def random_model(kind="cnn", seed=0, bag=True, **context):
    torch.manual_seed(seed)
    shared = {
        "vocabulary_size": len(VOCABULARY),
        "word_size": 6,
        "max_words": MAX_WORDS,
        "bag_of_embeddings": bag,
    }
    if kind == "cnn":
        net = Cnn(CnnSettings(**shared, windows=(1, 3, 4), filters=(4, 5, 3)), [3, 2])
    else:
        net = Hisan(HisanSettings(**shared, heads=2, head_size=4, words_per_line=5), [3, 2])
    layer = CaseLevelContext([3, 2], net.size, 4, 3, **context)
    for parameter in (*net.parameters(), *layer.parameters()):
        torch.nn.init.normal_(parameter, std=0.5)
    return Model(
        "random", TASKS, layer, WordEncoder(Tokenizer(WordSplitter(), VOCABULARY, len(VOCABULARY)), net)
    )


def engine_for(model, device="cpu"):
    return Engine(model, choose_device(device))


def predictor_for(model, device="cpu"):
    return Predictor(engine_for(model, device))


def case_of(*texts, case_id="case"):
    return Case(case_id, tuple(Report(f"r{i}", text, row=i) for i, text in enumerate(texts)))


def random_case(seed, reports=4):
    random = np.random.default_rng(seed)
    texts = (" ".join(random.choice([*WORDS, "qq"], random.integers(1, 50))) for _ in range(reports))
    return case_of(*texts, case_id=f"case-{seed}")


def labelled_table(path, cases=90):
    """Only a case's first report names its site and side, so the second can be coded only in context."""
    random = np.random.default_rng(0)
    organs = {"C18": "colon", "C34": "lung", "C50": "breast"}
    lines = ["case_id,report_no,text,site,laterality,grade"]
    for number in range(cases):
        site = list(organs)[number % 3]
        side = "" if site == "C18" else random.choice(["left", "right"])
        grade = random.choice(["low", "high"]) if site == "C18" else ""
        filler = [" ".join(random.choice(WORDS[:6], 12)) for _ in range(2)]
        lines.append(f"p{number},1,{side} {organs[site]} {grade} {filler[0]},{site},{side},{grade}")
        lines.append(f"p{number},2,addendum {filler[1]},{site},{side},{grade}")
    path.write_text("\n".join(lines))
    return path


SMALL_TRAINING = [
    *("--word-size", 16, "--filters", 12, "--windows", "1,2", "--heads", 2, "--head-size", 12),
    *("--encoder-heads", 2, "--encoder-head-size", 8, "--epochs", 14, "--patience", 14),
    *("--learning-rate", 0.03, "--word-dropout", 0, "--dropout", 0.05),
]


def screening_table(path):
    lines = ["case_id,text,reportable,site,laterality"]
    organs = {"C34": "lung", "C50": "breast"}
    findings = {"yes": "carcinoma", "no": "no carcinoma"}
    for number, (side, site, reportable) in enumerate(
        [*product(["left", "right", ""], organs, findings)] * 12
    ):
        lines.append(
            f"p{number},{side} {organs[site]}: {findings[reportable]},{reportable},{site},"
            + (side or "not stated")
        )
    path.write_text("\n".join(lines))
    return path


def varied_model(seed=0, **context):
    """A random model gives nearly every case the same class. This one's answers vary with the reports."""
    model = random_model(seed=seed, bag=False, **context)
    layer, cases = model.context, [random_case(number, 1) for number in range(40)]
    embeddings = torch.from_numpy(np.concatenate(list(map(predictor_for(model).embed, cases))))
    for linear in (layer.q, layer.k, layer.v):
        linear.weight /= 2 * embeddings.std(dim=0).clamp_min(0.1)
        linear.bias[:] = -linear.weight @ embeddings.mean(dim=0)
    for head, logits in zip(layer.classify_layers, layer(embeddings[:, None], torch.ones(40)), strict=True):
        head.bias -= logits.mean(dim=(0, 1))
    return replace(model)


def local_reports(numbers):
    """Of a registry that codes every breast to C50.9, and has its own code for a sclerosing kidney tumour."""
    kinds = [
        ("{side} breast, upper outer quadrant, biopsy: invasive ductal carcinoma", "C50.9", "8500"),
        ("{side} kidney, nephrectomy: clear cell renal cell carcinoma", "C64.9", "8310"),
        ("{side} kidney, nephrectomy: chromophobe renal cell carcinoma, sclerosing", "C64.9", "9999"),
        ("{side} lung, lower lobe, lobectomy: squamous cell carcinoma", "C34.3", "8070"),
    ]
    for number in numbers:
        text, subsite, histology = kinds[number % 4]
        text = f"{text.format(side=('Left', 'Right')[number % 3 % 2])}, {1 + number % 7} cm. Dr Quackenbush."
        yield number, text, {"subsite": subsite, "histology": histology}
