import numpy as np
import pytest
import torch

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")]


def test_the_window_codes_and_shades_on_the_card_as_on_the_cpu(launch):
    app = launch(device="cuda")
    on_gpu, phrases = app.state.prediction, app.state.evidence.phrases
    assert (app.session.host.device.name, len(app.session.review.summaries)) == (
        "cuda:0",
        len(app.session.review.cases),
    )
    app.session.move_to("cpu")
    app.settle()
    np.testing.assert_allclose(on_gpu.attention, app.state.prediction.attention, atol=1e-4)
    assert phrases[0].start == app.state.evidence.phrases[0].start
