import json
import shutil
import zipfile

import numpy as np
import pytest
import torch

from casescope import CaseLevelContext, ModelHints, load_model, read_cohort
from casescope.checkpoints.load import open_model
from casescope.checkpoints.saved import read_saved
from casescope.errors import InputError, ModelError
from casescope.model_source import NeedsHints
from tests.builders import case_of

TASKS = ("site", "laterality", "histology", "behavior")


def needs(path, **hints):
    with pytest.raises(NeedsHints) as caught:
        open_model(path, ModelHints(**hints))
    return caught.value.needs


def rewrite(path, change):
    content = torch.load(path, weights_only=False)
    change(content)
    torch.save(content, path)


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_the_head_count_and_the_mask_are_asked_for_and_never_guessed(run_folder):
    digest = open_model(run_folder).info.digest
    moved = (run_folder / "clc_args.json").rename(run_folder.parent / "args.json")
    assert needs(run_folder) == ("heads", "forward_mask")
    assert needs(run_folder, heads=6) == ("forward_mask",)
    assert needs(run_folder, heads=5, forward_mask=True) == ("heads",)
    assert open_model(run_folder, ModelHints(clc_args=moved)).info.digest == digest
    # Two tasks have three classes, so their order cannot be checked either.
    assert needs(run_folder, heads=6, forward_mask=True) == ("tasks",)
    assert open_model(run_folder, ModelHints(heads=6, forward_mask=True, tasks=TASKS)).info.digest == digest


@pytest.mark.parametrize(
    "change",
    [lambda args: args["model_kwargs"].update(att_heads=8), lambda args: args["data_kwargs"]["tasks"].pop()],
)
def test_settings_from_another_run_are_noticed(run_folder, change):
    edit_json(run_folder / "clc_args.json", change)
    with pytest.raises(NeedsHints, match="is not from the run"):
        open_model(run_folder)


def test_the_case_layers_task_order_wins_over_the_encoders(run_folder):
    swapped = ["site", "behavior", "histology", "laterality"]
    before = open_model(run_folder).encoder.net.classify_layers
    edit_json(run_folder / "clc_args.json", lambda args: args["data_kwargs"].update(tasks=swapped))
    model = open_model(run_folder)
    assert [task.name for task in model.tasks] == swapped
    assert torch.equal(model.encoder.net.classify_layers[1].weight, before[3].weight)


def test_frescos_own_folder_layout_is_followed(run_folder):
    for name, files in (("clc", ["clc.h5", "clc_args.json"]), ("encoder", ["encoder.h5"])):
        (run_folder / "savedmodels" / name).mkdir(parents=True)
        for file in files:
            (run_folder / file).rename(
                run_folder / "savedmodels" / name / f"{file.replace('encoder', 'e_fold0')}"
            )
    assert open_model(run_folder / "savedmodels/clc").info.encoder == "cnn"


def test_a_missing_or_foreign_encoder_is_asked_for(run_folder):
    assert needs(run_folder, encoder=run_folder / "clc.h5") == ("encoder",)
    rewrite(
        run_folder / "encoder.h5", lambda file: file["metadata_package"]["mod_args"].update(save_name="other")
    )
    with pytest.raises(NeedsHints, match="different training settings"):
        open_model(run_folder)
    (run_folder / "encoder.h5").unlink()
    assert needs(run_folder) == ("encoder",)
    assert open_model(run_folder, ModelHints(no_encoder=True)).info.task("site").labels[0] == "C50"


def test_a_data_folder_must_exist_and_fit(run_folder):
    moved = (run_folder / "data").rename(run_folder.parent / "elsewhere")
    assert needs(run_folder) == ("data",)
    assert open_model(run_folder, ModelHints(data=moved)).info.stand_in_tokenizer
    edit_json(moved / "id2word_fold0.json", lambda words: words.update({"160": "more"}))
    with pytest.raises(NeedsHints, match="161 words, and the encoder 160"):
        open_model(run_folder, ModelHints(data=moved))
    (moved / "id2word_fold0.json").unlink()
    assert "no vocabulary" in open_model(run_folder, ModelHints(data=moved)).notices[0]
    edit_json(moved / "id2labels_fold0.json", lambda labels: labels["site"].pop("4"))
    with pytest.raises(NeedsHints, match="4 labels for site, and the model 5"):
        open_model(run_folder, ModelHints(data=moved))


def test_a_finished_checkpoint_wins_and_several_are_asked_about(run_folder):
    rewrite(
        shutil.copy(run_folder / "clc.h5", run_folder / "a_foldclc.h5"),
        lambda file: file.pop("metadata_package"),
    )
    assert open_model(run_folder).name == "run/clc"
    other = shutil.copy(run_folder / "clc.h5", run_folder / "second.h5")
    assert needs(run_folder) == ("checkpoint",)
    assert "overwrites that file" in open_model(run_folder, ModelHints(checkpoint=other)).notices[0]


def test_mid_training_files_need_the_length_limit(run_folder):
    digest = open_model(run_folder).info.digest
    for name in ("clc.h5", "encoder.h5"):
        rewrite(run_folder / name, lambda file: file.pop("metadata_package"))
    assert needs(run_folder) == ("max_words",)
    assert open_model(run_folder, ModelHints(max_words=60)).info.digest == digest


def test_a_bare_state_dict_runs_on_embeddings(tmp_path):
    layer = CaseLevelContext([3, 2], 10, 4, 2).eval()
    torch.save(layer.state_dict(), tmp_path / "bare.pt")
    embeddings = torch.randn(2, 3, 10)
    np.savez(tmp_path / "cases.npz", doc_embeds=embeddings.numpy(), num_docs=[3, 2])
    np.save(tmp_path / "wrong.npy", np.zeros((2, 9)))
    assert needs(tmp_path / "bare.pt") == ("heads", "forward_mask")

    predictor = load_model(tmp_path / "bare.pt", "cpu", hints=ModelHints(heads=2, forward_mask=True))
    predictions = list(predictor.predict_all(read_cohort(tmp_path / "cases.npz")))
    expected = layer(embeddings, torch.tensor([3, 2]))[1].detach()
    np.testing.assert_allclose(predictions[1].logits["task_1"], expected[1, :2], atol=1e-5)
    with pytest.raises(InputError, match="size 9, but this model takes size 10"):
        predictor.predict(read_cohort(tmp_path / "wrong.npy").cases[0])
    with pytest.raises(ModelError, match="no report encoder"):
        predictor.predict(case_of("some text"))


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_file_that_carries_code_is_refused_and_runs_nothing(tmp_path):
    torch.save({"model_state_dict": {}, "extra": Payload(tmp_path / "ran")}, tmp_path / "bad.h5")
    with pytest.raises(ModelError, match="nothing in it was run"):
        open_model(tmp_path / "bad.h5")
    assert not (tmp_path / "ran").exists()


def flip_a_weight(path):
    content, weight = path.read_bytes(), read_saved(path)["model_state_dict"]["q.weight"].numpy().tobytes()
    path.write_bytes(content.replace(weight, b"\0" + weight[1:-1] + b"\0"))


def zip_something_else(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.txt", "a")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "is truncated"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(b"\x89HDF\r\n"), "HDF5"),
        (lambda path: path.write_text("a,b\n1,2"), "not a CaseScope model or a torch archive"),
        (lambda path: path.unlink(), "Cannot read"),
        (lambda path: torch.save(torch.nn.Linear(2, 2).state_dict(), path), "neither a case-level model"),
        (lambda path: shutil.copy(path.with_name("encoder.h5"), path), "is a report encoder"),
        (lambda path: rewrite(path, lambda file: file["model_state_dict"].pop("k.bias")), "k.bias"),
        (lambda path: rewrite(path, lambda file: file["model_state_dict"]["v.bias"].fill_(np.nan)), "NaN"),
        (zip_something_else, "not an intact torch checkpoint"),
        (flip_a_weight, "checksum"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(run_folder, damage, message):
    damage(run_folder / "clc.h5")
    with pytest.raises(ModelError, match=message) as caught:
        open_model(run_folder / "clc.h5")
    assert "clc.h5" in str(caught.value)


def test_a_folder_without_a_model_says_so(tmp_path):
    with pytest.raises(ModelError, match="holds no readable case-level checkpoint"):
        open_model(tmp_path)
