import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from casescope import load_model
from casescope.checkpoints.container import read_container, write_container
from casescope.checkpoints.load import open_model
from casescope.checkpoints.model_file import write_model
from casescope.errors import ModelError
from casescope.model_info import ALIGNMENTS
from tests.builders import case_of, predictor_for, random_case, random_model


@pytest.mark.parametrize("alignment", ALIGNMENTS)
@pytest.mark.parametrize(("kind", "hard"), [("cnn", False), ("hisan", True)])
def test_a_saved_model_gives_the_same_results(tmp_path, kind, hard, alignment):
    model = random_model(kind, alignment=alignment, hard=hard, forward_mask=hard)
    write_model(model, tmp_path / "m.safetensors")
    loaded = load_model(tmp_path / "m.safetensors", "cpu")
    assert loaded.info == model.info
    case = random_case(0)
    np.testing.assert_array_equal(
        loaded.predict(case).logits["site"], predictor_for(model).predict(case).logits["site"]
    )


@pytest.mark.parametrize("kind", ["cnn", "hisan"])
def test_version_1_files_still_give_their_results(data, kind):
    kept = json.loads((data / "models/version-1.json").read_text())
    predictor = load_model(data / f"models/version-1-{kind}.safetensors", "cpu")
    prediction = predictor.predict(case_of(*kept["texts"]))
    np.testing.assert_allclose(prediction.logits["site"], kept[kind]["site"], atol=1e-4)
    assert list(prediction.warnings) == kept[kind]["warnings"]
    assert predictor.info.digest == kept[kind]["digest"], "workspaces find their stored answers by the digest"


def test_newer_and_foreign_files_are_refused(tmp_path):
    path = tmp_path / "m.safetensors"
    write_container(path, "model", 5, {}, {})
    with pytest.raises(ModelError, match=r"format version 5.*Update CaseScope"):
        open_model(path)
    write_container(path, "summarizer", 1, {}, {})
    with pytest.raises(ModelError, match="holds a summarizer, not a model"):
        open_model(path)
    save_file({"x": torch.zeros(1)}, path)
    with pytest.raises(ModelError, match="neither a case-level model"):
        open_model(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d["context"].update(att_heads=5),
        lambda d: d["context"].update(alignment="new"),
        lambda d: d["vocabulary"]["words"].pop(),
        lambda d: d["tokenizer"].update(kind="new"),
        lambda d: d["encoder"].update(max_words=1),
        lambda d: d.pop("tasks"),
        lambda d: d["tasks"][0].update(label_names=["Colon"]),
        lambda d: d["tasks"][0].update(out_of_scope={"site": 3}),
        lambda d: d["tasks"][0].update(threshold="high"),
        lambda d: d["tasks"][0].update(labels=[1, 2, 3]),
        lambda d: d["tasks"][0].update(name=None),
        lambda d: d["tasks"][0].update(name="side"),
        lambda d: d["tasks"][0].update(no_ground_flag="not stated"),
        lambda d: d.update(card={"scores": 1}),
    ],
)
def test_a_description_that_does_not_fit_the_weights_is_refused(tmp_path, change):
    path = tmp_path / "m.safetensors"
    write_model(random_model(), path)
    description, tensors = read_container(path, "model", 4)
    change(description)
    write_container(path, "model", 4, description, tensors)
    with pytest.raises(ModelError):
        open_model(path)


@given(st.floats(0.01, 0.999))
def test_a_zeroed_block_anywhere_is_refused(tmp_path_factory, share):
    path = tmp_path_factory.mktemp("zeroed") / "m.safetensors"
    write_model(random_model(), path)
    content = bytearray(path.read_bytes())
    start = int(share * (len(content) - 64))
    content[start : start + 64] = bytes(64)
    path.write_bytes(content)
    with pytest.raises(ModelError, match=r"m\.safetensors"):
        open_model(path)


def test_a_changed_label_is_refused(tmp_path):
    path = tmp_path / "m.safetensors"
    write_model(random_model(), path)
    path.write_bytes(path.read_bytes().replace(b"C34", b"C43"))
    with pytest.raises(ModelError, match="checksum"):
        open_model(path)


@pytest.mark.parametrize("header", ["[]", "null", "{", '{"format":"model","version":"2"}', "[" * 100_000])
def test_a_malformed_header_is_refused(tmp_path, header):
    save_file({"x": torch.zeros(1)}, tmp_path / "m.safetensors", {"casescope": header})
    with pytest.raises(ModelError, match="damaged"):
        open_model(tmp_path / "m.safetensors")


def test_a_version_2_file_still_gives_its_results(data):
    kept = json.loads((data / "models/version-2.json").read_text())
    predictor = load_model(data / "models/version-2.safetensors", "cpu")
    prediction = predictor.predict(case_of(*kept["texts"]))
    np.testing.assert_allclose(prediction.logits["site"], kept["site"], atol=1e-4)
    assert [answers["laterality"].flag for answers in prediction.answers] == kept["flags"]
    assert predictor.info.digest == kept["digest"]


def test_a_version_3_file_still_gives_its_results(data):
    pytest.importorskip("transformers")
    kept = json.loads((data / "models/version-3.json").read_text())
    predictor = load_model(data / "models/version-3.safetensors", "cpu")
    np.testing.assert_allclose(
        predictor.predict(case_of(*kept["texts"])).logits["site"], kept["site"], atol=1e-4
    )
    assert predictor.info.digest == kept["digest"]


def test_a_version_4_file_still_reads_by_section_and_gives_its_results(data):
    kept = json.loads((data / "models/version-4.json").read_text())
    predictor, case = load_model(data / "models/version-4.safetensors", "cpu"), case_of(*kept["texts"])
    evidence = zip(kept["texts"], predictor.word_evidence(case, "site").reports, strict=True)
    assert [[text[start:end] for start, end in words.spans] for text, words in evidence] == kept["words"]
    prediction = predictor.predict(case)
    for task, logits in kept["logits"].items():
        np.testing.assert_allclose(prediction.logits[task], logits, atol=1e-4)
    found = [{task: each.flag or each.label for task, each in own.items()} for own in prediction.answers]
    assert found == kept["answers"]
    assert list(prediction.warnings) == kept["warnings"]
    assert predictor.info.digest == kept["digest"]


@given(st.floats(0, 0.999))
def test_a_file_cut_anywhere_is_refused(tmp_path_factory, share):
    path = tmp_path_factory.mktemp("cut") / "m.safetensors"
    write_model(random_model(), path)
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(ModelError, match=r"m\.safetensors"):
        open_model(path)
