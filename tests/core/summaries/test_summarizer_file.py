import pytest
import torch

from casescope.checkpoints.container import read_container, write_container
from casescope.errors import ModelError
from casescope.summaries.file import load_summarizer


@pytest.fixture
def original(data):
    return data / "summarizer-v1.safetensors"


def test_a_version_1_file_gives_what_it_gave_when_written(original):
    draft = load_summarizer(original, "cpu").summarize("Specimen: right kidney. Tumor present.").lines[0]
    assert draft.text == "carcinoma of the right kidney"
    assert draft.perplexity == pytest.approx(1.010487, abs=1e-5)


def test_a_version_2_file_reads_the_diagnosis_as_it_did_when_written(data):
    summarizer = load_summarizer(data / "summarizer-v2.safetensors", "cpu")
    history = "CLINICAL HISTORY: Left lung carcinoma.\nDIAGNOSIS: Right kidney, biopsy: "
    drafts = [summarizer.summarize(history + each).lines[0] for each in ("carcinoma.", "no carcinoma.")]
    assert [each.text for each in drafts] == ["carcinoma of the right kidney", "no cancer found"]
    assert drafts[0].perplexity == pytest.approx(1.016120, abs=1e-5)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda header, _: header.update(format="model"), "not a summarizer"),
        (lambda header, _: header.update(version=3), "Update CaseScope"),
        (lambda header, _: header.update(splitter={"kind": "other"}), "tokenizer"),
        (lambda header, _: header.pop("line_words"), "lacks 'line_words'"),
        (lambda header, _: header["line_words"].reverse(), "vocabulary"),
        (lambda header, _: header["card"].update(note=7), "note"),
        (lambda header, _: header["settings"].update(encoder="lstm"), "encoder"),
        (lambda header, _: header["settings"].update(reads="gross"), "reads all or diagnosis"),
        (lambda header, _: header["settings"].update(size=10**9), "size"),
        (lambda header, _: header["settings"].update(size=2048), "too few weights"),
        (lambda header, _: header["settings"].update(context=3), "do not fit"),
        (lambda _, tensors: tensors["hidden.bias"].fill_(torch.nan), "not finite"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(original, tmp_path, damage, cause):
    header, tensors = read_container(original, "summarizer", 1)
    damage(header, tensors)
    path = tmp_path / "mine.safetensors"
    write_container(path, header.pop("format"), header.pop("version"), header, tensors)
    with pytest.raises(ModelError, match=rf"mine\.safetensors.*{cause}"):
        load_summarizer(path)


def test_a_truncated_or_missing_file_is_refused(original, tmp_path):
    path = tmp_path / "mine.safetensors"
    with pytest.raises(ModelError, match="Cannot read"):
        load_summarizer(path)
    path.write_bytes(original.read_bytes()[:-40])
    with pytest.raises(ModelError, match="truncated"):
        load_summarizer(path)
