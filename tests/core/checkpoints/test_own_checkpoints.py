"""A case layer as researchers' own scripts save it. The module itself gives the expected logits."""

import json
import re
from argparse import Namespace
from collections import defaultdict
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from casescope import Case, CaseLevelContext, ModelHints, Report, load_model
from casescope.checkpoints.load import open_model
from casescope.errors import InputError, ModelError
from casescope.model_info import ALIGNMENTS
from casescope.model_source import NeedsHints
from casescope.workspace.files import WorkspaceFile
from tests.builders import predictor_for, random_case, random_model

HINTS = ModelHints(heads=2, forward_mask=True)
FLAGS = ("--heads", 2, "--forward-mask")
LABELS = {"site": ["C18", "C34", "C50"], "side": [1, 2]}
EMBEDDINGS = np.random.default_rng(0).normal(size=(3, 10)).astype(np.float32)
CASE = Case("a", tuple(Report(str(n), "some text", embedding=row) for n, row in enumerate(EMBEDDINGS)))


def new_layer(seed=0, **options):
    """Its weights survive half precision."""
    torch.manual_seed(seed)
    layer = CaseLevelContext([3, 2], 10, 4, 2, **options)
    for weight in layer.parameters():
        weight.data = torch.randn_like(weight).bfloat16().half().float()
    return layer.eval()


def assert_is(layer, predictor):
    expected = layer(torch.from_numpy(EMBEDDINGS)[None], torch.tensor([3]))
    for found, logits in zip(predictor.predict(CASE).logits.values(), expected, strict=True):
        np.testing.assert_allclose(found, logits[0].detach(), atol=1e-4)


def prefixed(prefix, weights):
    return {prefix + name: weight for name, weight in weights.items()}


def needs(source, **hints):
    with pytest.raises(NeedsHints) as caught:
        open_model(source, ModelHints(**hints))
    return caught.value


@pytest.fixture
def saved(tmp_path):
    torch.save(new_layer().state_dict(), tmp_path / "run.pt")
    np.save(tmp_path / "case.npy", EMBEDDINGS)
    return tmp_path / "run.pt"


WAYS = {
    "bare": lambda w: w,
    "model": lambda w: {"model": w, "optimizer": {"state": {0: {"exp_avg": torch.zeros(2)}}}},
    "tutorial": lambda w: {"epoch": 1, "model_state_dict": w, "optimizer_state_dict": {}, "loss": 0.1},
    "nested": lambda w: {"best": {"weights": w}},
    "list": lambda w: [3, w],
    "lightning": lambda w: {"state_dict": prefixed("net.", w), "callbacks": {"x": {"best": torch.ones(())}}},
    "parallel": lambda w: prefixed("module.", w),
    "compiled": lambda w: prefixed("module._orig_mod.", w),
    "compiled parts": lambda w: {name.replace("q.", "q._orig_mod."): each for name, each in w.items()},
    "half": lambda w: {name: each.half() for name, each in w.items()},
    "bfloat16": lambda w: {name: each.bfloat16() for name, each in w.items()},
    "twice": lambda w: {"last": w, "best": deepcopy(w)},
    "namespace": lambda w: {"net": w, "args": Namespace(out=Path("a"), torch=torch.__version__)},
    "history": lambda w: {"w": w, "f1": np.float32(1), "rng": np.arange(3), "at": datetime.now()},
    "defaultdict": lambda w: {"w": w, "losses": defaultdict(list, train=[0.1])},
}


@pytest.mark.parametrize("older_format", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_the_usual_ways_of_saving_open(tmp_path, way, older_format):
    layer = new_layer()
    torch.save(
        WAYS[way](layer.state_dict()), tmp_path / "a.pt", _use_new_zipfile_serialization=not older_format
    )
    predictor = load_model(tmp_path / "a.pt", "cpu", hints=HINTS)
    assert_is(layer, predictor)
    assert predictor.info.notices == ()


def test_plain_safetensors_open_and_weights_that_are_left_out_are_named(tmp_path):
    layer = new_layer()
    others = {"t5.q.weight": torch.ones(2, 2), "clc.temperature": torch.ones(1)}
    save_file(prefixed("clc.", layer.state_dict()) | others, tmp_path / "a.safetensors")
    predictor = load_model(tmp_path, "cpu", hints=HINTS)
    assert_is(layer, predictor)
    assert "not used: temperature, t5." in predictor.info.notices[0]


def test_several_layers_are_asked_about(tmp_path):
    torch.save({"model": new_layer(0).state_dict(), "ema": new_layer(1).state_dict()}, tmp_path / "a.pt")
    for hints in ({}, {"layer": "other"}):
        question = needs(tmp_path, **hints)
        assert (question.needs, question.choices) == (("layer",), ("model", "ema"))
    assert_is(new_layer(1), load_model(tmp_path, "cpu", hints=replace(HINTS, layer="ema")))


def test_saved_settings_are_used_only_if_they_agree_and_fit(tmp_path):
    layer, path = new_layer(forward_mask=False), tmp_path / "a.pt"
    args = {"att_heads": 2, "forward_mask": False}
    torch.save({"model": layer.state_dict(), "args": Namespace(**args)}, path)
    assert_is(layer, load_model(path, "cpu"))
    for beside in ([args, args | {"att_heads": 4}], args | {"att_dim_per_head": 50}, {"att_heads": 2}):
        torch.save({"model": layer.state_dict(), "args": beside}, path)
        assert needs(path).needs == ("heads", "forward_mask")


def test_a_file_that_holds_itself_or_is_cut_short(saved):
    content = [new_layer().state_dict()]
    content.append(content)
    torch.save(content, saved, _use_new_zipfile_serialization=False)
    assert open_model(saved, HINTS).info.heads == 2
    whole = saved.read_bytes()
    for length in range(20, len(whole), 97):
        saved.write_bytes(whole[:length])
        with pytest.raises(ModelError, match=r"run\.pt"):
            open_model(saved, HINTS)


def test_a_pickled_module_is_refused_with_a_line_that_works(saved, monkeypatch):
    monkeypatch.chdir(saved.parent)
    torch.save(new_layer(), saved)
    with pytest.raises(ModelError, match="pickled module") as caught:
        open_model(saved)
    exec(re.search(r"torch\.save\(.*", str(caught.value))[0])
    assert_is(new_layer(), load_model("weights.pt", "cpu", hints=HINTS))


@pytest.mark.parametrize("alignment", ALIGNMENTS)
def test_a_module_needs_no_hints_and_is_left_as_it_was(alignment):
    layer = new_layer(alignment=alignment, hard=alignment == "dot", forward_mask=False, positions=5)
    predictor = load_model(nn.ModuleDict({"clc": layer}).train(), "cpu")
    assert layer.training
    assert layer.q.weight.requires_grad
    assert_is(layer.eval(), predictor)
    named = None if alignment in ("scaled-dot", "additive", "location") else alignment
    hints = ModelHints(heads=2, forward_mask=False, alignment=named, hard=layer.rules.hard)
    assert_is(layer, load_model(layer.state_dict(), "cpu", hints=hints))


def test_an_alignment_that_its_weights_do_not_tell_is_asked_about():
    weights = new_layer(alignment="general").state_dict()
    assert needs(weights, heads=2, forward_mask=True).choices == ("general", "location")
    assert needs(weights, heads=4, forward_mask=True).needs == ("heads",)


def test_the_head_count_and_the_mask_are_remembered_by_the_weights(cli, saved):
    command = ("explain", saved.with_name("case.npy"), "--model")
    first = cli(*command, saved, "--heads", 4, "--no-forward-mask")[1]
    renamed = saved.rename(saved.with_name("renamed.pt"))
    _, again, notices = cli(*command, renamed)
    assert (again, "you gave for these weights before: heads 4, forward mask off" in notices) == (
        first,
        True,
    )
    torch.save(new_layer(1).state_dict(), saved)
    assert "Give --heads N" in cli(*command, saved)[2]


def test_a_workspace_keeps_what_was_remembered(cli, saved):
    command, path = ("predict", saved.with_name("case.npy"), "--model", saved), saved.with_name("w.casescope")
    cli(*command, *FLAGS)
    assert cli(*command, "-o", path)[0] == 0
    with closing(WorkspaceFile.open(path)) as workspace:
        source = workspace.model_source
        assert open_model(source.file, source.hints).info.digest == workspace.model.digest


@pytest.mark.parametrize("form", [LABELS, {task: dict(enumerate(each)) for task, each in LABELS.items()}])
def test_labels_name_the_classes_and_convert_keeps_them(cli, saved, form):
    labels, converted = saved.with_name("labels.json"), saved.with_name("m.safetensors")
    labels.write_text(json.dumps(form), encoding="utf-8-sig")
    assert cli("convert", saved, *FLAGS, "--labels", labels, "-o", converted)[0] == 0
    predictor = load_model(converted, "cpu")
    assert_is(new_layer(), predictor)
    assert {task.name: task.labels for task in predictor.info.tasks} == {
        "site": ("C18", "C34", "C50"),
        "side": ("1", "2"),
    }
    command = ("predict", saved.with_name("case.npy"), "--model", saved, "--labels", labels)
    assert "also an input" in cli(*command, "-o", labels)[2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"site": ["a", "b"], "side": [1, 2]}', "2 labels for site, and the model 3"),
        ('{"side": [1, 2], "site": ["a", "b", "c"]}', "2 labels for side, and the model 3"),
        ('{"site": ["a", "b", "c"]}', "names 1 task(s), and the model has 2"),
        ('{"site": ["a", "a", "c"], "side": [1, 2]}', "'a' more than once"),
        ('{"site": {"a": 0, "b": 1, "c": 2}, "side": [1, 2]}', "does not number its classes"),
        ('{"site": "abc", "side": [1, 2]}', "no list of class names"),
        ("[]", "names no tasks"),
        ("{", "is not JSON"),
        (None, "labels.json"),
    ],
)
def test_labels_that_do_not_fit_are_one_message(cli, saved, content, message):
    labels = saved.with_name("labels.json")
    if content:
        labels.write_text(content)
    status, _, errors = cli(
        "predict", saved.with_name("case.npy"), "--model", saved, *FLAGS, "--labels", labels
    )
    assert (status, errors.count("\n")) == (2, 1)
    assert message in errors


@pytest.mark.parametrize(
    ("embedding", "message"),
    [
        (np.ones(9), "size 9, but this model takes size 10"),
        (np.full(10, np.nan), "NaN"),
        (None, "Only some reports"),
    ],
)
def test_embeddings_that_do_not_fit_are_named(embedding, message):
    case = replace(CASE, reports=(*CASE.reports, Report("x", "text", embedding=embedding)))
    with pytest.raises(InputError, match=message):
        list(load_model(new_layer(), "cpu").predict_all([CASE, case]))


def test_given_text_and_embeddings_a_model_trusts_its_own_encoder(data):
    predictor, case = predictor_for(random_model()), random_case(0)
    both = replace(case, reports=tuple(replace(each, embedding=np.ones(3)) for each in case.reports))
    vectors = predictor.embed(case)
    only = replace(case, reports=tuple(Report("x", "", embedding=row) for row in vectors))
    first, *others = predictor.predict_all([case, both, only, case])
    for other in others:
        np.testing.assert_allclose(other.logits["site"], first.logits["site"], atol=1e-5)
    assert predictor.word_evidence(both, "site").phrases

    alone = load_model(data / "models/version-2.safetensors", "cpu", hints=ModelHints(no_encoder=True))
    with pytest.raises(InputError, match="size 3"):
        alone.predict(both)
    with pytest.raises(InputError, match="no words to explain"):
        alone.word_evidence(both, "site")
