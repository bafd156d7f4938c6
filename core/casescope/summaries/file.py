"""The summarizer's file: weights, settings, both vocabularies and a card, in one safetensors container."""

from dataclasses import asdict
from pathlib import Path

from casescope.checkpoints.container import read_container, reading, write_container
from casescope.errors import InputError
from casescope.summaries.network import SummarizerNet
from casescope.summaries.results import SummarizerCard
from casescope.summaries.settings import SummarizerSettings
from casescope.summaries.summarizer import SPLITTER, Summarizer
from casescope.text.vocabulary import PADDING, UNKNOWN, Vocabulary
from casescope_resources import DEFAULT_SUMMARIZER

KIND = "summarizer"
VERSION = 2


def save_summarizer(summarizer: Summarizer, path: Path) -> None:
    description = {
        "settings": asdict(summarizer.net.settings),
        "splitter": SPLITTER.settings(),
        "report_words": summarizer.report_vocabulary.words,
        "line_words": summarizer.line_vocabulary.words,
        "card": asdict(summarizer.card),
    }
    write_container(path, KIND, VERSION, description, summarizer.net.state_dict())


def load_summarizer(path: Path | None = None, device: str = "auto") -> Summarizer:
    """Open a summarizer file, or the one that ships with CaseScope."""
    path = path or DEFAULT_SUMMARIZER
    description, tensors = read_container(path, KIND, VERSION)
    with reading(path):
        if description["splitter"] != SPLITTER.settings():
            raise ValueError("its tokenizer is unknown")
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("some weights are not finite")
        try:
            settings = SummarizerSettings(**description["settings"])
        except InputError as error:
            raise ValueError(str(error)) from None
        card = SummarizerCard(**description["card"])
        if not isinstance(card.note, str):
            raise ValueError("its note is not text")
        reports, lines = _vocabulary(description["report_words"]), _vocabulary(description["line_words"])
        # Checked first, so that a header alone cannot make the net claim gigabytes.
        input_rows = 0 if settings.encoder == "none" else len(reports)
        if (input_rows + len(lines)) * settings.size > sum(tensor.numel() for tensor in tensors.values()):
            raise ValueError("it has too few weights for its vocabularies")
        net = SummarizerNet(settings, len(reports), len(lines))
        net.load_state_dict(tensors)
    return Summarizer(net.eval(), reports, lines, card).to(device)


def _vocabulary(words: list[str]) -> Vocabulary:
    distinct = {word for word in words if isinstance(word, str)}
    if not 3 <= len(words) == len(distinct) or (words[0], words[-1]) != (PADDING, UNKNOWN):
        raise ValueError("a vocabulary is malformed")
    return Vocabulary(tuple(words), len(words) - 1)
