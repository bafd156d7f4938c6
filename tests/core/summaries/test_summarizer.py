import math

import numpy as np
import pytest
import torch

from casescope.errors import InputError
from casescope.readers.read import read_cohort
from casescope.summaries.file import load_summarizer
from casescope_resources import DEFAULT_SUMMARIZER, SAMPLE_CASES

ORGANS = {"C50": "breast", "C34": "lung", "C64": "kidney", "C61": "prostate", "C73": "thyroid"}
REPORT = "🔬 Specimen: LEFT lung. Zebra tumor present."


@pytest.fixture(scope="module")
def tiny(data):
    return load_summarizer(data / "summarizer-v1.safetensors", "cpu")


def test_a_draft_comes_with_its_beams_attention_and_spans(tiny):
    summary = tiny.summarize(REPORT)
    words = [REPORT[start:end] for start, end in summary.spans]
    assert words == ["Specimen", ":", "LEFT", "lung", "Zebra", "tumor", "present"]
    assert summary.unknown.tolist() == [word == "Zebra" for word in words]
    assert summary.warnings == ()
    assert summary.lines[0].text == "carcinoma of the left lung"
    assert len({line.text for line in summary.lines}) == 5
    assert summary.lines[0].attention.shape == (6, 7)
    assert summary.lines[0].attention.sum(axis=1) == pytest.approx(1)


def test_a_wrong_word_is_the_most_surprising_one(tiny):
    line = tiny.score(REPORT, "Carcinoma of the RIGHT lung.")
    assert line.words[np.argmax(line.surprisals)] == "right"
    assert line.perplexity == pytest.approx(line.probability ** (-1 / 6))
    assert line.perplexity > tiny.summarize(REPORT).lines[0].perplexity


def test_a_typed_word_outside_the_vocabulary_is_marked(tiny):
    line = tiny.score(REPORT, "sarcoma of the lung")
    assert line.unknown == (True, False, False, False)
    assert math.isfinite(line.perplexity)


@pytest.mark.parametrize("text", ["", " \n", "zebra quagga"])
def test_nothing_is_drafted_from_no_known_word(tiny, text):
    summary = tiny.summarize(text)
    assert summary.lines == ()
    assert "no draft" in summary.warnings[0]
    assert math.isfinite(tiny.score(text, "carcinoma").perplexity)


def test_unknown_and_unread_text_is_owned_up_to(tiny):
    assert "unknown" in tiny.summarize("zebra quagga lung").warnings[-1]
    long = tiny.summarize("lung " * 900)
    assert long.unread_from == 4000
    assert "The summarizer read only the first 800 words." in long.warnings


def test_unusable_requests_are_refused(tiny):
    for line in ("...", "word " * 201):
        with pytest.raises(InputError, match="1 to 200 words"):
            tiny.score(REPORT, line)
    with pytest.raises(InputError, match="beams"):
        tiny.summarize(REPORT, beams=0)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_gpu_drafts_what_the_cpu_does(tiny, data):
    on_gpu = load_summarizer(data / "summarizer-v1.safetensors", "cuda").summarize(REPORT).lines[0]
    assert on_gpu.probabilities == pytest.approx(tiny.summarize(REPORT).lines[0].probabilities, abs=1e-4)


def test_the_default_is_small_and_drafts_the_first_sample_case():
    summarizer = load_summarizer()
    assert DEFAULT_SUMMARIZER.stat().st_size <= 5_000_000
    assert "not free summarizing" in summarizer.card.note
    assert not any("tcga-" in word for word in summarizer.report_vocabulary.words)
    reports = read_cohort(SAMPLE_CASES).case("SAMPLE-01").reports
    _, resection, nodes, _ = (summarizer.summarize(report.text) for report in reports)
    assert (resection.lines[0].text, resection.warnings) == ("lobular carcinoma of the left breast", ())
    assert "a guess" in nodes.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "Left breast, core biopsy: fibroadenoma. No atypia or malignancy.",
        "Prostate, needle biopsy: benign prostatic tissue. No carcinoma.",
        "CLINICAL HISTORY: Breast carcinoma.\nDIAGNOSIS: Skin, left forearm, shave: seborrheic keratosis.",
    ],
)
def test_the_default_names_no_cancer_for_a_benign_report(text):
    assert load_summarizer().summarize(text).lines[0].text == "no cancer found"


def test_the_default_names_the_right_organ_in_tcga(shared):
    summarizer = load_summarizer()
    right = [
        ORGANS[case.labels["site"]] in summarizer.summarize(case.reports[0].text).lines[0].words
        for case in read_cohort(shared / "tcga" / "reports.csv.gz")
        if case.split == "test" and case.labels.get("site") in ORGANS
    ]
    assert len(right) > 200
    assert np.mean(right) >= 0.9
