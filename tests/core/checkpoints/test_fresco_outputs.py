"""Our results beside those that FrESCO's own classes computed."""

import numpy as np
import pytest
import torch

from casescope import ModelHints, ReadOptions, load_model, read_cohort
from casescope.checkpoints.load import open_model
from casescope.checkpoints.model_file import write_model

OUTSIDE_SETS = [
    "v024-hisan-stock",
    "v024-hisan-idzero",
    "main-hisan",
    "main-cnn-boe-ntask",
    "main-hisan-dac-dp",
]


@pytest.fixture(params=["v024-cnn", *OUTSIDE_SETS])
def folder(request, data):
    root = request.getfixturevalue("shared") if request.param in OUTSIDE_SETS else data
    return root / "fresco" / request.param


def assert_matches(predictor, folder):
    expected = np.load(folder / "expected.npz")
    cohort = read_cohort(folder / "data", ReadOptions(by_tumour=predictor.info.by_tumour))
    predictions = {
        tuple(report.row for report in case.reports): prediction
        for case, prediction in zip(cohort, predictor.predict_all(cohort), strict=True)
    }
    assert [task.name for task in predictor.info.tasks] == [
        head for head in expected["heads"] if head != "Ntask"
    ]
    for number in range(len(expected["case_ids"])):
        prediction = predictions[tuple(expected[f"case{number:02}/rows"])]
        padded = f"case{number:02}/padded"
        np.testing.assert_allclose(prediction.attention, expected[f"{padded}/case_attention"], atol=1e-4)
        for task in predictor.info.tasks:
            assert task.labels == tuple(expected[f"labels/{task.name}"])
            np.testing.assert_allclose(
                prediction.logits[task.name], expected[f"{padded}/case_logits/{task.name}"], atol=1e-4
            )
            alone = [task.labels[i] for i in expected[f"{padded}/report_logits/{task.name}"].argmax(axis=1)]
            assert [answers[task.name].alone_label for answers in prediction.answers] == alone
        if "Ntask" in expected["heads"]:
            gate = expected[f"{padded}/case_logits/Ntask"][:, 0]
            np.testing.assert_allclose(prediction.ntask_logits, gate, atol=1e-4)
            assert all(
                answers["site"].flag
                for answers, logit in zip(prediction.answers, gate, strict=True)
                if logit > 0
            )


def test_logits_and_attention_match(folder):
    assert_matches(load_model(folder, "cpu"), folder)


def test_the_plain_forward_pass_matches(folder):
    expected, net = np.load(folder / "expected.npz"), open_model(folder).encoder.net
    for number in range(len(expected["case_ids"])):
        embeddings = net(torch.from_numpy(expected[f"case{number:02}/tokens"]).long())
        np.testing.assert_allclose(embeddings, expected[f"case{number:02}/padded/doc_embed"], atol=1e-4)


def test_a_converted_model_is_the_same_model(folder, tmp_path):
    model = open_model(folder)
    write_model(model, tmp_path / "ours.safetensors")
    converted = load_model(tmp_path, "cpu")
    assert converted.info.digest == model.info.digest
    assert_matches(converted, folder)


def test_mid_training_files_open_with_hints(shared):
    folder = shared / "fresco/main-hisan"
    hints = ModelHints(
        encoder=folder / "encoder-midtraining.h5", encoder_heads=4, words_per_line=7, max_words=60
    )
    predictor = load_model(folder / "clc-midtraining.h5", "cpu", hints=hints)
    assert "mid-training" in predictor.info.notices[0]
    assert_matches(predictor, folder)


def test_hisans_own_attention_matches(shared):
    folder = shared / "fresco/main-hisan"
    expected, predictor = np.load(folder / "expected.npz"), load_model(folder, "cpu")
    reports = {report.row: report for case in read_cohort(folder / "data") for report in case.reports}
    words = predictor.word_attention(reports[expected["case00/rows"][0]])
    word_pool, word_self, line_pool, line_self = (
        expected[f"case00/report0/{name}"] for name in ("word_pool", "word_self", "line_pool", "line_self")
    )
    in_line = np.einsum("lhq,lhqk->lhk", word_pool, word_self).mean(axis=1)
    of_line = np.einsum("hq,hqk->hk", line_pool, line_self).mean(axis=0)
    np.testing.assert_allclose(
        words.scores, (of_line[:, None] * in_line).ravel()[: len(words.scores)], atol=1e-5
    )
