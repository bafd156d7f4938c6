"""Opening whatever the user calls a model: our file, FrESCO's, or a folder that holds one."""

from dataclasses import replace
from pathlib import Path

from casescope.checkpoints.container import reading
from casescope.checkpoints.hints import ModelHints, NeedsHints, OnlyAnEncoderError
from casescope.checkpoints.model_file import read_model
from casescope.errors import ModelError
from casescope.model import Model, TrainedEncoder

_SAFETENSORS_HEADER_AT = 8


def open_model(path: Path, hints: ModelHints | None = None) -> Model:
    hints = hints or ModelHints()
    with reading(path):
        if path.is_dir():
            path = hints.checkpoint or _model_in(path)
        with path.open("rb") as file:
            head = file.read(_SAFETENSORS_HEADER_AT + 2)
    if head[_SAFETENSORS_HEADER_AT:] == b'{"':
        if replace(hints, checkpoint=None) != ModelHints():
            raise ModelError(
                f"{path.name} is a CaseScope model, which records all its settings. The options for FrESCO's "
                "files do not apply to it; to change its attention, use a what-if."
            )
        return read_model(path)
    from casescope.checkpoints.fresco.assemble import read_fresco_model

    return read_fresco_model(path, hints)


def open_encoder(path: Path, data: Path | None = None) -> TrainedEncoder:
    """A model's encoder, or FrESCO's report-level checkpoint, whose vocabulary may be in `data`."""
    try:
        model = open_model(path)
    except OnlyAnEncoderError:
        from casescope.checkpoints.fresco.assemble import read_fresco_encoder

        return read_fresco_encoder(path, data)
    except NeedsHints as error:
        raise ModelError(f"{error} Give `casescope convert` what is missing, and use its output.") from None
    return TrainedEncoder(model.name, model.text_encoder(), model.by_tumour)


def _model_in(folder: Path) -> Path:
    from casescope.checkpoints.fresco.archive import checkpoints_in, prefer_finished

    found = [each for each in checkpoints_in(folder) if each.kind == "context"]
    paths = [each.path for each in prefer_finished(found)] or sorted(folder.glob("*.safetensors"))
    if not paths:
        raise ModelError(
            f"{folder} holds no readable case-level checkpoint and no CaseScope model. Open a file itself to "
            "see what is wrong with it."
        )
    if len(paths) > 1:
        names = ", ".join(path.name for path in paths)
        raise NeedsHints(f"{folder} holds several models: {names}.", ["checkpoint"], paths)
    return paths[0]
