import shutil
import time

import numpy as np
import pytest
import torch

from casescope import ModelHints
from casescope.encoders.words.packed import PackedCnn
from casescope.model_source import ModelSource
from casescope_app.dialogs.import_preview import ImportPreview, ImportSummary
from tests.builders import labelled_table


def test_a_model_and_its_data_folder_open_from_the_menu(app, fresco):
    app.do("open_model")
    app.answer_file_dialog(fresco / "clc.h5")
    assert "a simple one is used" in app.message
    app.do("open_folder")
    app.answer_file_dialog(fresco / "data")
    expected = np.load(fresco / "expected.npz")
    app.session.choose_case(app.session.review.index_of(str(expected["case_ids"][1])))
    app.settle()
    np.testing.assert_allclose(
        app.state.prediction.attention, expected["case01/padded/case_attention"], atol=1e-4
    )
    assert app.window.top_bar.model.text() == "v024-cnn/clc"


@pytest.mark.parametrize(
    "name", ["v024-hisan-stock", "v024-hisan-idzero", "main-hisan", "main-cnn-boe-ntask", "main-hisan-dac-dp"]
)
def test_every_fresco_set_opens(launch, shared, name):
    folder = shared / "fresco" / name
    app = launch(folder / "data", model=ModelSource(folder))
    assert app.window.banner.level != "error"
    assert len(app.session.review.summaries) == len(app.session.review.cases) > 100
    assert app.state.evidence.phrases


def test_what_a_model_lacks_is_asked_for(app, fresco, tmp_path):
    folder = shutil.copytree(fresco, tmp_path / "run", ignore=shutil.ignore_patterns("clc_args.json", "data"))
    app.drop(folder)
    dialog = app.dialog()
    assert not dialog.ok_button.isEnabled()
    dialog.fields["heads"].box.setCurrentText("6")
    dialog.fields["forward_mask"].box.setCurrentText("on")
    app.confirm()
    app.dialog().fields["tasks"].box.setCurrentText("site, laterality, histology, behavior")
    app.confirm()
    app.dialog().fields["data"].box.setCurrentText(str(fresco / "data"))
    app.confirm()
    assert (app.state.info.heads, "%" in app.answer("Behavior").note) == (6, True)


def test_a_workspace_remembers_its_model_and_the_hints(launch, fresco, tmp_path):

    app = launch(model=ModelSource(fresco, ModelHints(heads=3, data=fresco / "data")))
    app.press("A")
    app.window.close()
    assert launch().session.host.info.heads == 3


def test_embeddings_open_without_an_encoder(app, fresco, tmp_path):
    np.save(tmp_path / "case.npy", np.load(fresco / "expected.npz")["case01/padded/doc_embed"])
    (tmp_path / "run").mkdir()
    for name in ("clc.h5", "clc_args.json"):
        shutil.copy(fresco / name, tmp_path / "run")
    app.drop(tmp_path / "run/clc.h5")
    app.dialog().no_encoder.setChecked(True)
    app.confirm()
    assert "no report encoder" in app.message
    app.drop(tmp_path / "case.npy")
    assert app.state.prediction is not None
    assert "no text" in app.case.report_pane.text.placeholderText()


@pytest.mark.parametrize("name", ["bad.h5", "bad.safetensors", "bad.casescope", "bad.npy"])
def test_a_bad_file_is_named_and_the_work_stays(app, tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04<img src=x>")
    app.press("J")
    prediction = app.state.prediction
    app.drop(tmp_path / name)
    assert name in app.message
    assert app.window.banner.level == "error"
    assert app.state.prediction is prediction


def test_a_bad_input_or_model_at_the_start_still_leaves_a_case_on_screen(launch, tmp_path):
    (tmp_path / "bad.csv").write_bytes(b"")
    app = launch(tmp_path / "bad.csv")
    assert "bad.csv" in app.message
    assert app.state.prediction.case_id == "SAMPLE-01"


def test_a_table_opens_through_the_preview_and_is_summed_up(app, tmp_path):
    table = labelled_table(tmp_path / "cases.csv", 12)
    app.press("Ctrl+O")
    app.answer_file_dialog(table)
    assert isinstance(app.dialog(), ImportPreview)
    app.confirm()
    assert "12 cases, 24 reports" in app.message
    app.click(app.window.banner.remedy_button)
    assert isinstance(app.dialog(), ImportSummary)
    app.dialog().close()
    app.do("samples")
    app.choose(app.window.menus.submenu("Open Recent"), str(table))
    app.confirm()
    assert app.state.case.id == "p0"
    app.drop(table, table)
    assert "one file or folder at a time" in app.message


def test_an_ambiguous_order_is_asked_about(launch, tmp_path):
    (tmp_path / "a.csv").write_text("case_id,report_date,text\n1,01/02/2020,a lung\n1,02/01/2020,a node\n")
    assert isinstance(launch(tmp_path / "a.csv").dialog(), ImportPreview)


def test_a_run_shows_progress_and_can_be_cancelled_and_resumed(app, tmp_path, qtbot):
    status, session = app.window.top_bar, app.session
    session.run.advanced.connect(cancel := lambda coded: coded and status.button.click())
    session.open_cases(labelled_table(tmp_path / "cases.csv", 600))
    assert status.activity.text() == "·  reading"
    app.settle()
    session.run.advanced.disconnect(cancel)
    assert 0 < len(session.review.summaries) < 600
    assert app.state.prediction.case_id == "p0"
    assert status.button.text() == "Resume"
    app.click(status.button)
    assert len(session.review.summaries) == 600


def test_answers_that_are_stored_as_a_run_is_cancelled_still_reach_the_screen(app, tmp_path):
    session = app.session

    def open_the_last_case_and_cancel(coded):
        if coded == []:
            session.choose_case(19)
            assert not app.case.sign_off.accept_button.isEnabled()
            while len(session.review.summaries) < 20:  # The window hears of none of these.
                time.sleep(0.01)
            session.run.cancel()

    session.run.advanced.connect(open_the_last_case_and_cancel)
    session.open_cases(labelled_table(tmp_path / "cases.csv", 20))
    app.settle()
    assert app.case.sign_off.accept_button.isEnabled()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_asking_for_cuda_where_there_is_none_is_an_error(app):
    app.choose(app.window.menus.submenu("Device"), "CUDA")
    assert "CUDA is not available" in app.message
    assert app.state.prediction is not None


def test_after_a_gpu_fault_the_cpu_is_offered_and_the_work_is_kept(app, monkeypatch):
    def fault(self, reports):
        raise RuntimeError("CUDA error: unspecified launch failure")

    app.press("A")
    with monkeypatch.context() as patch:
        patch.setattr(PackedCnn, "pool", fault)
        app.click_row(app.window.worklist.list, 8)  # Not the next one, which may be ready.
    assert "The GPU failed" in app.message
    app.click(app.window.banner.remedy_button)
    assert app.state.prediction.case_id == "SAMPLE-09"
    assert app.session.review.status(0).state == "accepted"
