"""From a labelled cohort to a calibrated model with its card."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from casescope import __version__
from casescope.cases import Case, Cohort
from casescope.checkpoints.container import round_to_half
from casescope.checkpoints.fresco import build_tokenizer
from casescope.devices.choosing import Device
from casescope.devices.faults import guarded
from casescope.encoders.protocol import TokenEncoder
from casescope.encoders.words.encoder import WordEncoder
from casescope.errors import InputError
from casescope.model import Model, TrainedEncoder
from casescope.model_info import Task
from casescope.oncology.codes import CodeBook
from casescope.progress import Progress, no_progress
from casescope.readers.fresco_folder import read_vocabulary
from casescope.text.clinical import ClinicalSplitter
from casescope.text.familiarity import Familiarity
from casescope.text.identifiers import private_words, without
from casescope.text.passages import SectionSplitter
from casescope.text.rare_words import GuessingVocabulary
from casescope.text.tokenizer import Tokenizer
from casescope.text.vocabulary import Vocabulary
from casescope.text.words import Splitter, WordSplitter
from casescope.training.dataset import Example, find_tasks, head_sizes, make_examples, split_cases
from casescope.training.finish import calibrate, join_ground_heads, out_of_scope, validation_scores
from casescope.training.loop import CASE_LAYER, ENCODER, JOINT, EpochReport, Loop, Phase, ResumeFile
from casescope.training.network import FrozenNetwork, Network, WordNetwork, embed_examples
from casescope.training.settings import ENCODER_SETTINGS, TrainingSettings
from casescope.training.sharing import PiecedEmbedding, share_name_words
from casescope.training.word_encoders import AnyWordNet, new_word_net, word_vectors

_SPLITTERS: dict[str, Callable[[], Splitter]] = {
    "plain": WordSplitter,
    "clinical": ClinicalSplitter,
    "sections": SectionSplitter,
}
GENERAL_LIMIT = "For research and review, not diagnosis. It can only give labels that it was trained on."


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What to train."""

    name: str
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    tasks: Sequence[str] = ()
    """Empty for every labelled task."""
    withhold: Sequence[str] = ()
    """Labels, such as "not stated", that the model learns to give as a flag."""
    frozen: TrainedEncoder | None = None
    """Keep this encoder and its tokenizer, and train a new case layer on them."""
    data_folder: Path | None = None
    """Where the vocabulary is, if the reports are a FrESCO data folder's ids with no raw text."""
    codes: CodeBook = field(default_factory=CodeBook)
    about: str = ""
    limits: Sequence[str] = ()
    label_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By task and label. They win over the names in `codes`."""


def train(
    cohort: Cohort,
    recipe: Recipe,
    device: Device,
    resume_path: Path | None = None,
    progress: Progress = no_progress,
    on_epoch: Callable[[EpochReport], None] = lambda report: None,
    on_embedding: Progress = no_progress,
) -> Model:
    """The state after each epoch is kept at `resume_path`, and the same call goes on from it.

    `on_embedding` follows the cases through a frozen encoder, which comes before the first epoch.
    """
    settings = recipe.settings
    training_cases, validation_cases = split_cases(cohort, settings.seed)
    tasks = [
        replace(task, label_names=_label_names(task, recipe))
        for task in find_tasks(training_cases, recipe.tasks, recipe.withhold)
    ]
    source = recipe.frozen.encoder if recipe.frozen else _tokenizer(recipe, cohort, training_cases)
    read = source.ids if isinstance(source, Tokenizer) else source.read
    training, validation = (make_examples(cases, tasks, read) for cases in (training_cases, validation_cases))
    seen = [example.reports for example in training], [example.reports for example in validation]
    if settings.merge_share:
        validation += [example.merged for example in validation]
    resume = ResumeFile(resume_path, _run_digest(recipe, [*training, *validation])) if resume_path else None
    target, classes = torch.device(device.name), head_sizes(tasks)

    def fit(network: Network, phases: Sequence[Phase]) -> dict[str, Any]:
        """Gives the validation scores, and leaves the finished network on the CPU."""
        if settings.share_name_words:
            for layer, task in zip(network.context.classify_layers, tasks, strict=False):
                share_name_words(layer, task)
        Loop(network.to(target), training, validation, settings).run(phases, resume, progress, on_epoch)
        network.settle()
        calibrate(network, validation)
        scores = validation_scores(network, validation, tasks)
        join_ground_heads(network, len(tasks))
        round_to_half(network.cpu())
        return scores

    torch.manual_seed(settings.seed)
    network: Network
    encoder: TokenEncoder
    with guarded(target):
        if isinstance(source, Tokenizer):
            network = WordNetwork(_new_word_net(settings, source, training, classes), classes, settings)
            scores = fit(network, [JOINT] if settings.schedule == "joint" else [ENCODER, CASE_LAYER])
            encoder = WordEncoder(source, network.encoder, Familiarity.learn(*seen, source))
        else:
            merged = [example.merged for example in training if settings.merge_share]
            embeddings = embed_examples(source.on(target), [*training, *merged, *validation], on_embedding)
            network = FrozenNetwork(embeddings, classes, settings)
            scores = fit(network, [CASE_LAYER])
            encoder = source.refitted(network.encoder.classify_layers, *seen)

    tasks = [
        replace(
            task,
            out_of_scope=out_of_scope(task, training_cases),
            threshold=scores.get(task.name, {}).get("threshold"),
        )
        for task in tasks
    ]
    card = _card(cohort, recipe, training_cases, validation_cases, scores)
    return Model(recipe.name, tasks, network.context, encoder, card=card)


def _tokenizer(recipe: Recipe, cohort: Cohort, training: Sequence[Case]) -> Tokenizer:
    stored = [report.tokens for case in cohort for report in case.reports if report.tokens]
    if recipe.data_folder and any(tokens.text_is_decoded for tokens in stored):
        vocabulary = read_vocabulary(recipe.data_folder)
        size = len(vocabulary) if vocabulary else 1 + max(int(tokens.ids.max(initial=0)) for tokens in stored)
        return build_tokenizer(recipe.data_folder, size)[0]
    return _new_tokenizer(training, recipe.settings)


def _new_tokenizer(cases: Sequence[Case], settings: TrainingSettings) -> Tokenizer:
    splitter = _SPLITTERS[settings.tokenizer]()
    # A patient counts once, so that a rare word of theirs does not enter by way of several cases.
    patients: dict[str, list[Case]] = {}
    for case in cases:
        patients.setdefault(case.patient or case.id, []).append(case)

    def words(own: list[Case]) -> set[str]:
        reports = (each for case in own for each in case.reports)
        return {word for each in reports for word in splitter.for_report(each).words(each.text)}

    documents = (without(private_words(own), words(own)) for own in patients.values())
    vocabulary = Vocabulary.from_documents(documents, settings.min_cases, settings.vocabulary)
    if len(vocabulary) <= 2:
        raise InputError(
            f"No word occurs in {settings.min_cases} training cases, so there is nothing to learn from. "
            "Check the text column, or lower --min-cases."
        )
    if settings.tokenizer != "plain":
        vocabulary = GuessingVocabulary.around(vocabulary)
    return Tokenizer(splitter, vocabulary, len(vocabulary))


def _new_word_net(
    settings: TrainingSettings, tokenizer: Tokenizer, training: Sequence[Example], classes: list[int]
) -> AnyWordNet:
    encoder = new_word_net(settings, tokenizer.size, classes)
    reports = [ids for example in training for ids in example.reports]
    vectors = word_vectors(reports, tokenizer.size, settings.word_size)
    if isinstance(tokenizer.vocabulary, GuessingVocabulary):
        encoder.embedding = PiecedEmbedding(tokenizer.vocabulary.words, vectors)
    else:
        encoder.embedding.load_state_dict({"weight": vectors})
    return encoder


def _label_names(task: Task, recipe: Recipe) -> dict[str, str]:
    given = recipe.label_names.get(task.name, {})
    names = {label: given.get(label) or recipe.codes.name(task.name, label) for label in task.labels}
    return {label: name for label, name in names.items() if name}


def _run_digest(recipe: Recipe, examples: Sequence[Example]) -> str:
    digest = hashlib.sha256(repr(recipe.settings).encode())
    if recipe.frozen:
        digest.update(repr(recipe.frozen.encoder.settings()["encoder"]).encode())
        for weight in recipe.frozen.encoder.weights().values():
            digest.update(weight.numpy().tobytes())
    for example in examples:
        for array in (*example.reports, example.targets):
            digest.update(array.tobytes())
    return digest.hexdigest()


def _card(
    cohort: Cohort,
    recipe: Recipe,
    training: Sequence[Case],
    validation: Sequence[Case],
    scores: dict[str, Any],
) -> dict[str, Any]:
    settings = asdict(recipe.settings)
    if recipe.frozen:
        used = {name: value for name, value in settings.items() if name not in ENCODER_SETTINGS}
        settings = {"frozen_encoder": recipe.frozen.name, **used}
    return {
        "about": recipe.about,
        "limits": [*recipe.limits, GENERAL_LIMIT],
        "data": {
            "input": cohort.name,
            "training_cases": len(training),
            "training_reports": sum(len(case.reports) for case in training),
            "validation_cases": len(validation),
        },
        "settings": settings,
        "scores": scores,
        "versions": {"casescope": __version__, "torch": str(torch.__version__)},
    }
