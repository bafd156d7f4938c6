"""No model takes over, and no answer is replaced, unless the user asks."""

import shutil
import weakref

from casescope.checkpoints.model_file import write_model
from casescope.model_source import ModelSource
from tests.builders import random_model


def test_a_named_model_that_fails_is_not_replaced_by_the_default(launch, tmp_path):
    (tmp_path / "bad.h5").write_text("no model")
    app = launch(model=ModelSource(tmp_path / "bad.h5"))
    assert (app.session.host.info, app.state.case.id) == (None, "SAMPLE-01")
    app.click(app.window.banner.remedy_button)
    assert app.answer("Site").value.startswith("C50")


def test_a_workspace_keeps_its_answers_when_its_model_file_has_changed(launch, data, tmp_path):
    path = shutil.copy(data / "models/version-1-cnn.safetensors", tmp_path / "m.safetensors")
    app = launch(model=ModelSource(path))
    digest = app.state.info.digest
    app.press("A")
    app.window.close()
    shutil.copy(data / "models/version-1-hisan.safetensors", path)

    app = launch()
    app.session.move_to("cpu")
    app.settle()
    assert (app.session.review.model.digest, app.state.prediction) == (digest, None)
    assert app.answer("Site").note.endswith("%")
    app.click(app.window.banner.remedy_button)
    assert app.session.review.model.encoder == "hisan"


def test_a_change_of_device_keeps_the_what_if(launch):
    app = launch(arrangement="research")
    app.press("X")
    app.session.move_to("cpu")
    app.settle()
    assert len(app.state.prediction.answers) == 3


def test_a_case_that_the_model_refuses_does_not_stop_the_others(launch, tmp_path):
    write_model(random_model(alignment="location", positions=4), tmp_path / "m.safetensors")
    app = launch(model=ModelSource(tmp_path / "m.safetensors"))
    assert len(app.session.review.summaries) == 32
    app.filter("state", "Could not be coded")
    assert app.listed == [2]
    assert "1 of 33 cases could not be coded. SAMPLE-03" in app.message


def test_a_data_folder_is_regrouped_for_a_model_opened_after_it(launch, shared, tmp_path):
    folder = shared / "fresco/main-hisan-dac-dp"
    app = launch(shutil.copytree(folder / "data", tmp_path / "data"))
    assert len(app.session.review.cases) == 150
    app.drop(folder)
    assert len(app.session.review.summaries) == 135


def test_a_replaced_model_is_freed_without_the_collector(app, data):
    seen = []

    def watch(engine, _):
        return [weakref.ref(engine), weakref.ref(engine.encoder.packed.table)]

    for path in (data / "models/version-1-hisan.safetensors", data / "models/version-1-cnn.safetensors"):
        app.session.host.submit("watch", watch, seen.extend, seen.append)
        app.settle()
        app.session.open_model(ModelSource(path))
        app.settle()
    assert [each() for each in seen] == [None] * 4
