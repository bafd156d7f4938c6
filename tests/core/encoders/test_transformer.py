"""A tiny BERT that is made here, and all-MiniLM-L6-v2 where it can be downloaded."""

import json
import re
import shutil
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from casescope import CaseLevelContext, ModelHints, load_model, read_cohort
from casescope.checkpoints.load import open_model
from casescope.errors import ModelError
from casescope.model_source import NeedsHints
from casescope.workspace.files import WorkspaceFile
from casescope_resources import SAMPLE_CASES
from tests.builders import WORDS, case_of, labelled_table

SIZE = 16


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    transformers, folder = pytest.importorskip("transformers"), tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "colon", "lung", "breast", "##s", *WORDS]
    (folder / "vocab.txt").write_text("\n".join(words))
    sizes = {"hidden_size": SIZE, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(words), max_position_embeddings=8, initializer_range=0.3, **sizes
    )
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "bert")


def opened(folder, source=None, size=SIZE, **hints):
    torch.manual_seed(0)
    hints = ModelHints(encoder=folder, **{"pooling": "mean"} | hints)
    return load_model(source or CaseLevelContext([3], size, 4, 2), "cpu", hints=hints)


def states(folder, text):
    from transformers import AutoModel, AutoTokenizer

    tokens = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    return AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[0].detach().numpy()


def test_pooling_is_the_librarys_and_a_long_report_is_the_mean_of_its_windows(folder):
    first, second = "Lungs au av", "aw ax ay"
    one, two = states(folder, first), states(folder, second)
    case = case_of(first, f"{first} {second}")
    for pooling, pool in (("mean", lambda each: each.mean(axis=0)), ("cls", lambda each: each[0])):
        expected = [pool(one), (4 * pool(one) + 3 * pool(two)) / 7]
        np.testing.assert_allclose(opened(folder, pooling=pooling).embed(case), expected, atol=1e-5)


@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_evidence_is_by_whole_words_and_marks_what_is_unknown_or_unread(folder, pooling):
    predictor, text = opened(folder, pooling=pooling, max_words=8), "Lungs 😀 au av aw ax ay az bu"
    case = case_of("", text)
    empty, words = predictor.word_evidence(case, "task_0").reports
    assert [text[start:end] for start, end in words.spans] == text.split()[:7]
    assert (words.unknown.nonzero()[0].tolist(), text[words.unread_from :], len(empty.scores)) == (
        [1],
        " az bu",
        0,
    )
    assert predictor.predict(case).warnings == (
        "The model found nothing to read in this report.",
        "The model read only the first 8 of 10 tokens.",
    )
    kept = " ".join(np.delete(text.split()[:7], words.scores.argmax()))
    label = int(predictor.predict(case).answers[1]["task_0"].label)
    by_hand = predictor.predict(case_of("", kept)).probabilities("task_0")[1, label]
    assert predictor.removal_test(case, "task_0", share=0.1).without_strongest == pytest.approx(
        by_hand, abs=1e-5
    )


def test_a_checkpoints_own_fine_tuned_weights_win(folder):
    tuned = {name: weight * 1.5 for name, weight in load_file(folder / "model.safetensors").items()}
    weights = CaseLevelContext([3], SIZE, 4, 2).state_dict(prefix="clc.")
    weights |= {f"bert.{name}": weight for name, weight in tuned.items()}
    predictor = opened(folder, weights, heads=2, forward_mask=True)
    save_file(tuned, folder / "model.safetensors")
    np.testing.assert_allclose(
        predictor.embed(case_of("lung"))[0], states(folder, "lung").mean(axis=0), atol=1e-5
    )
    own_weights, token_limit = predictor.info.notices
    assert "those are used, not the folder's" in own_weights
    assert "No file records how many tokens" in token_limit


def test_training_on_it_gives_one_file_that_needs_no_folder(cli, folder, tmp_path):
    table, path = labelled_table(tmp_path / "cases.csv", 60), tmp_path / "m.safetensors"
    command = ("train", table, "--frozen-encoder", folder, "-o", path, "--tasks", "site", "--max-words", 2)
    assert "Give --pooling" in cli(*command)[2]
    assert (
        cli(*command, "--pooling", "mean", "--learning-rate", 0.02, "--head-size", 4, "--merge-share", 0.1)[0]
        == 0
    )
    shutil.rmtree(folder)
    answer = load_model(path, "cpu").predict(case_of("left lung")).answers[0]["site"]
    assert (answer.label, answer.alone_label) == ("C34", "C34")


def test_a_workspace_reopens_with_its_encoder_and_labels(cli, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.save(CaseLevelContext([2], SIZE, 4, 2).state_dict(), "run.pt")
    Path("labels.json").write_text('{"site": ["C34", "C50"]}')
    flags = (
        "--heads",
        2,
        "--forward-mask",
        "--labels",
        "labels.json",
        "--encoder-file",
        "bert",
        "--pooling",
        "cls",
    )
    assert (
        cli("predict", labelled_table(Path("a.csv"), 3), "--model", "run.pt", *flags, "-o", "w.casescope")[0]
        == 0
    )
    monkeypatch.chdir(folder)
    with closing(WorkspaceFile.open(tmp_path / "w.casescope")) as workspace:
        source = workspace.model_source
        assert open_model(source.file, source.hints).info == workspace.model


def edit_config(**changes):
    def edit(folder):
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "no model.safe"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"12345678"), "cannot be used"),
        (lambda folder: (folder / "vocab.txt").unlink(), "no tokenizer"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (
            lambda folder: (folder / "modules.json").write_text('[{"type": "a.Dense", "path": ""}]'),
            "Dense step",
        ),
        (edit_config(auto_map={"AutoModel": "own.Model"}), "never runs"),
        (edit_config(model_type="gpt2"), "gpt2 model"),
        (edit_config(num_hidden_layers=2), "lacks weights"),
    ],
)
def test_a_folder_that_cannot_be_used_is_named_with_its_cause(folder, damage, message):
    damage(folder)
    with pytest.raises(ModelError, match=message) as caught:
        opened(folder)
    assert str(folder) in str(caught.value)


def test_a_wrong_width_or_a_missing_extra_is_named(folder, monkeypatch):
    with pytest.raises(NeedsHints, match="size 16, and the case layer takes 10"):
        opened(folder, size=10)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ModelError, match=r"pip install .*\[transformers\]"):
        opened(folder)


def test_the_manuals_script_opens_with_sentence_transformers_embeddings(minilm, tmp_path, monkeypatch):
    pytest.importorskip("sentence_transformers")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(minilm, "minilm")
    findings = {"C34,8140": "Left lung: adenocarcinoma.", "C50,8520": "Right breast: lobular carcinoma."}
    rows = [f"{number},{text},{codes}" for number, (codes, text) in enumerate(findings.items())]
    Path("reports.csv").write_text("\n".join(["case_id,text,site,histology", *rows]))
    page, script = (Path(__file__).parents[3] / "docs/own-model.md").read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, script)

    predictor = load_model(
        "run.pt", "cpu", hints=ModelHints(encoder="minilm", labels="labels.json", max_words=254)
    )
    texts = [
        read_cohort(SAMPLE_CASES).cases[0].reports[0].text * 3,
        "",
        "Ünï 😀\r\n[SEP]",
        *findings.values(),
    ]
    np.testing.assert_allclose(predictor.embed(case_of(*texts)), script["encoder"].encode(texts), atol=1e-4)
    text = "The specimen is fixed in formalin and comes from the lung"
    evidence = predictor.word_evidence(case_of(text), "site")
    assert (evidence.label, text.split()[-1]) == (
        "C34",
        text[slice(*evidence.reports[0].spans[evidence.reports[0].scores.argmax()])],
    )
