"""A researcher's checkpoint in the window."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import torch

from casescope import CaseLevelContext, Cohort
from casescope.readers.imported import Import, Layout
from casescope.workspace.files import WorkspaceFile
from tests.builders import case_of


def test_a_bare_layer_is_asked_about_once_and_shows_the_text_beside_its_embeddings(launch, tmp_path):
    case = case_of("Left lung: adenocarcinoma.")
    case = replace(case, reports=(replace(case.reports[0], embedding=np.ones(10, np.float32)),))
    imported = Import.of(Cohort("both", (case,)), Layout("CSV"))
    with closing(WorkspaceFile.create(tmp_path / "w.casescope", imported)):
        pass
    layers = {name: CaseLevelContext([2], 10, 4, 2).state_dict() for name in ("model", "ema")}
    torch.save(layers, tmp_path / "run.pt")
    (tmp_path / "labels.json").write_text('{"side": ["left", "right"]}')

    app = launch(tmp_path / "w.casescope")
    assert app.answer("Site").value.startswith("C34")
    app.drop(tmp_path / "run.pt")
    app.dialog().fields["layer"].box.setCurrentText("ema")
    app.confirm()
    app.dialog().fields["heads"].box.setCurrentText("2")
    app.dialog().fields["forward_mask"].box.setCurrentText("off")
    app.confirm()
    assert "without class names" in app.message
    app.click(app.window.banner.remedy_button)
    app.dialog().fields["labels"].box.setCurrentText(str(tmp_path / "labels.json"))
    app.confirm()
    assert app.answer("Side").value in ("Left", "Right")
    assert (app.text, app.state.evidence) == (case.reports[0].text, None)

    torch.save(layers["ema"], tmp_path / "again.pt")
    app.drop(tmp_path / "again.pt")
    assert app.dialog() is None
    assert "you gave for these weights before" in app.message
    assert app.answer("Side").value in ("Left", "Right"), "the labels are remembered too"

    app.do("model_settings")
    assert app.dialog().fields["heads"].box.currentText() == "2"
    app.dialog().fields["forward_mask"].box.setCurrentText("on")
    app.confirm()
    assert app.session.host.info.forward_mask
