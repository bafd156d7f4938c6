import csv
import io
import json
import re
import shutil
from contextlib import closing
from importlib.metadata import version

import numpy as np
import pytest

import casescope
from casescope import self_check
from casescope.checkpoints.load import open_model
from casescope.workspace.review import Review
from casescope_app.cli import doctor
from casescope_resources import DEFAULT_MODEL, SAMPLE_CASES
from tests.builders import case_of


@pytest.fixture
def fresco(data):
    return data / "fresco/v024-cnn"


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_predict_writes_a_row_for_each_report(cli):
    status, out, _ = cli("predict", SAMPLE_CASES)
    rows = table(out)
    assert (status, len(rows)) == (0, 81)
    assert list(rows[0])[:5] == ["case_id", "report_id", "position", "cancer_type", "cancer_type_probability"]
    last = rows[3]
    assert (last["case_id"], last["position"], last["site"], last["site_name"]) == (
        "SAMPLE-01",
        "4",
        "C50",
        "Breast",
    )
    colon = rows[7]
    parts = [f"laterality{part}" for part in ("", "_probability", "_name", "_flag")]
    assert [colon[part] for part in parts] == ["", "", "", "not applicable"]
    guessed = table(cli("predict", SAMPLE_CASES, "--guesses")[1])[7]
    assert (guessed["laterality"] in ("left", "right"), guessed["laterality_flag"]) == (
        True,
        "not applicable",
    )


def test_predict_flags_odd_text_and_disarms_formulas(cli, tmp_path):
    imaging = "CT chest with contrast. Impression: there is a mass in the right upper lobe of the lung."
    (tmp_path / "in.csv").write_text(f"case_id,text\n=1+1,\nb,{imaging}\n")
    assert cli("predict", tmp_path / "in.csv", "-o", tmp_path / "out.csv")[:2] == (0, "")
    empty, note = table((tmp_path / "out.csv").read_text())
    assert (empty["case_id"], empty["warning"]) == (
        "'=1+1",
        "The model found nothing to read in this report.",
    )
    assert (empty["reportable"], empty["site_probability"], empty["site_flag"]) == ("", "", "text not read")
    assert "imaging or clinic note" in note["warning"]
    assert note["reportable"] != "no"


def test_a_biopsys_history_may_tell_of_scans():
    history = "CLINICAL HISTORY: She presents with pain. CT and PET scan with contrast: a mass."
    case = case_of(f"{history}\nDIAGNOSIS: Lung, right, biopsy: Necrotizing granulomas.")
    assert casescope.load_model().predict(case).warnings == ("",)


def test_the_default_model_finds_the_site_of_real_reports(shared):
    cases = [case for case in casescope.read_cohort(shared / "tcga/reports.csv.gz") if case.split == "test"]
    predictions = list(casescope.load_model().predict_all(cases))
    right = [
        each.answers[0]["site"].label == case.labels.get("site")
        for case, each in zip(cases, predictions, strict=True)
    ]
    assert np.mean(right) >= 0.9
    assert np.mean([bool(each.text_warnings[0]) for each in predictions]) < 0.03


def test_the_default_model_is_small_and_holds_no_identifier():
    assert DEFAULT_MODEL.stat().st_size < 25 * 10**6
    words = open_model(DEFAULT_MODEL).encoder.tokenizer.vocabulary.words
    assert not [word for word in words if re.search(r"[0-9]{4}|tcga[a-z0-9]{6}", word)]


def test_explain_gives_frescos_numbers_and_an_exact_split(cli, fresco):
    expected = np.load(fresco / "expected.npz")
    status, out, _ = cli("explain", fresco / "data", "--model", fresco, "--case", expected["case_ids"][1])
    record = json.loads(out)
    assert (status, record["rows"]) == (0, expected["case01/rows"].tolist())
    assert record["labels"]["site"] == expected["labels/site"].tolist()
    np.testing.assert_allclose(record["attention"], expected["case01/padded/case_attention"], atol=1e-4)
    total = np.sum(record["contributions"]["site"], axis=1) + record["bias"]["site"]
    np.testing.assert_allclose(total, expected["case01/padded/case_logits/site"].max(axis=1), atol=1e-4)


def test_a_converted_model_predicts_the_same(cli, fresco, tmp_path):
    converted = tmp_path / "m.safetensors"
    assert cli("convert", fresco, "-o", converted)[0] == 0
    assert (
        cli("predict", fresco / "data", "--model", converted)[1]
        == cli("predict", fresco / "data", "--model", fresco)[1]
    )


def test_missing_settings_name_their_flags(cli, fresco, tmp_path):
    folder = shutil.copytree(
        fresco, tmp_path / "a/b/run", ignore=shutil.ignore_patterns("clc_args.json", "data")
    )
    command = ("predict", fresco / "data", "--model", folder)
    assert "Give --heads N and --forward-mask or --no-forward-mask" in cli(*command)[2]
    hints = ("--heads", 6, "--forward-mask", "--task-order", "site,laterality,histology,behavior")
    assert cli(*command, *hints)[1] == cli("predict", fresco / "data", "--model", fresco)[1]

    (folder / "encoder.h5").unlink()
    np.save(tmp_path / "case.npy", np.load(fresco / "expected.npz")["case01/padded/doc_embed"])
    workspace = tmp_path / "w.casescope"
    assert cli("predict", tmp_path / "case.npy", "--model", folder, *hints, "-o", workspace)[0] == 0
    with closing(Review.open(workspace)) as review:
        assert open_model(folder, review.model_source.hints).info.digest == review.model.digest


def test_predict_fills_a_workspace_once(cli, tmp_path):
    path = tmp_path / "w.casescope"
    assert "Coded 33 of 33" in cli("predict", SAMPLE_CASES, "-o", path)[2]
    assert "Coded 0 of 33" in cli("predict", SAMPLE_CASES, "-o", path)[2]
    review = Review.open(path)
    assert review.summaries[0].answers["site"].label == "C50"
    review.close()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predcit"], "Did you mean `predict`"),
        (["nothing.csv"], "does not exist"),
        (["predict"], "required"),
        (["predict", SAMPLE_CASES, "-o", SAMPLE_CASES], "also an input"),
        (["predict", SAMPLE_CASES, "--device", "cuda:99"], "CUDA"),
        (["explain", SAMPLE_CASES, "--case", "none"], "no case with the id 'none'"),
        (["predict", SAMPLE_CASES, "--model", "a", "--model", "b"], "--model is given twice"),
        (["train", SAMPLE_CASES, "-o", "x", "--pooling", "cls"], "--pooling does not apply"),
        (["convert", "-o", "x"], "Name one model"),
        (["predict", SAMPLE_CASES, "--no-forward-mask"], "do not apply"),
        (["explain", SAMPLE_CASES, "-o", "x.casescope"], "plain text"),
        (["train", SAMPLE_CASES, "-o", "."], "name a file"),
        (["train", SAMPLE_CASES, "-o", "x", "--frozen-encoder", "y", "--filters", "3"], "a frozen encoder"),
        (["x" * 300], "too long"),
        (["train", SAMPLE_CASES, "-o", "x", "--summarizer", "--encoder", "cnn"], "--encoder does not apply"),
    ],
)
def test_a_refusal_is_one_message_and_status_2(cli, arguments, message):
    status, out, errors = cli(*arguments)
    assert (status, out) == (2, "")
    assert message in errors.splitlines()[-1]


def test_an_output_never_replaces_a_file_of_an_input_folder(cli, fresco, tmp_path):
    folder = shutil.copytree(fresco, tmp_path / "run")
    assert "also an input" in cli("predict", folder / "data", "-o", folder / "data/data_fold0.csv")[2]
    assert "also an input" in cli("convert", folder, "-o", folder / "encoder.h5")[2]


def test_a_workspace_keeps_the_hints_that_its_model_needs(cli, fresco, tmp_path):
    workspace = tmp_path / "w.casescope"
    assert cli("predict", SAMPLE_CASES, "--model", fresco, "--heads", 3, "-o", workspace)[0] == 0
    assert cli("export", workspace, "--case", "SAMPLE-01", "-o", tmp_path / "case.pdf")[0] == 0


def test_doctor(cli):
    status, out, _ = cli("doctor")
    assert status == 0
    assert f"torch {version('torch')}\n" in out
    assert "coded 33 sample cases" in out


def test_the_full_check_passes_on_the_cpu(cli, monkeypatch):
    monkeypatch.setattr(self_check, "COHORT_CASES", 3)
    compare = self_check.compare
    monkeypatch.setattr(self_check, "compare", lambda *arguments, warm_up: compare(*arguments))
    status, out, _ = cli("doctor", "--full")
    assert (status, "FAILED" in out) == (0, False)
    for path in ("Encoder: hisan", "additive", "Word evidence", "Summarizer", "Full memory: training"):
        assert path in out


@pytest.mark.parametrize("fault", [1e-3, np.nan, RuntimeError("no kernel")])
def test_the_full_check_finds_a_device_that_is_wrong(cli, monkeypatch, fault):
    def wrong(_):
        if isinstance(fault, Exception):
            raise fault
        return [np.zeros(1), np.array([fault])]

    right = self_check.Check("right", lambda _: [np.zeros(1)] * 2)
    steps = [self_check.Check("wrong", wrong, reference=right.run), right]
    monkeypatch.setattr(self_check, "all_checks", lambda: steps)
    monkeypatch.setattr(doctor, "_describe_machine", lambda: None)
    status, out, _ = cli("doctor", "--full")
    assert (status, out.count("FAILED")) == (2, 1)
    assert "1 of 2 steps passed" in out


def test_every_public_name_resolves():
    assert [getattr(casescope, name).__name__ for name in dir(casescope)] == sorted(casescope.__all__)
    assert not hasattr(casescope, "Engine")
