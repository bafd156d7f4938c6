"""A transformer from a local folder, or from our model file. Nothing is downloaded, unpickled or run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from casescope.cases import Report
from casescope.encoders.transformer.encoder import TransformerEncoder, TransformerSettings
from casescope.errors import CaseScopeError, ModelError
from casescope.model_info import POOLINGS, Pooling
from casescope.model_source import ModelHints, NeedsHints
from casescope.nets.case_context import ReportHeads
from casescope.nets.weights import check_finite, under, with_weights

MAX_TOKENS = 8192
# Attention is named because a config may otherwise name a kernel to fetch.
_BUILD = {"trust_remote_code": False, "dtype": torch.float32, "attn_implementation": "eager"}
_RECORDS_OF_SAVING = ("_name_or_path", "transformers_version", "architectures", "dtype", "torch_dtype")
_OLDER_POOLING_FLAGS = {"pooling_mode_cls_token": "cls", "pooling_mode_mean_tokens": "mean"}


@dataclass(frozen=True)
class _SentenceRecipe:
    """What sentence-transformers' files add to a transformer. Without them, nothing."""

    pooling: Pooling | None = None
    normalize: bool = False
    window: int | None = None
    lower_case: bool = False


def read_transformer(
    folder: Path, hints: ModelHints, beside: Mapping[str, Tensor] | None = None
) -> tuple[TransformerEncoder, str | None]:
    """If a checkpoint's tensors, `beside`, hold this transformer too, those win: their prefix is returned."""
    with _using_transformers(str(folder)) as transformers:
        config = _json(folder / "config.json")
        _check_config(config, str(folder))
        _check_files(folder)
        recipe = _sentence_recipe(folder)
        if (pooling := hints.pooling or recipe.pooling) is None:
            raise NeedsHints(f"{folder} does not say whether it pools by cls or by mean.", ["pooling"])
        net, found = transformers.AutoModel.from_pretrained(
            folder, local_files_only=True, use_safetensors=True, output_loading_info=True, **_BUILD
        )
        if missing := sorted(set(found["missing_keys"]) & set(_without_pooler(net).state_dict())):
            raise ModelError(f"{folder} lacks weights that its config.json calls for, such as {missing[0]}.")
        prefix = _prefix_of(net, beside or {})
        if prefix is not None:
            tuned = under(prefix, beside or {})
            net.load_state_dict({name: tuned[name] for name in net.state_dict()})
        check_finite(net.state_dict())
        words = transformers.AutoTokenizer.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
        settings = TransformerSettings(
            config={key: value for key, value in config.items() if key not in _RECORDS_OF_SAVING},
            pooling=pooling,
            normalize=recipe.normalize if hints.normalize is None else hints.normalize,
            window=min(recipe.window or words.model_max_length, _positions(net)),
            max_tokens=MAX_TOKENS if hints.max_words is None else hints.max_words,
        )
        return _tried(TransformerEncoder(settings, _bare_tokenizer(words, recipe.lower_case), net)), prefix


def restore_transformer(
    stored: Mapping[str, Any], words: Mapping[str, Any], weights: Mapping[str, Tensor], classes: Sequence[int]
) -> TransformerEncoder:
    settings, own = TransformerSettings(**stored), under("transformer.", weights)
    with _using_transformers("This model's transformer"):
        from tokenizers import Tokenizer

        _check_config(settings.config, "This model's transformer")
        net = with_weights(lambda: build_net(settings.config), own)
        rest = {name: weight for name, weight in weights.items() if not name.startswith("transformer.")}
        heads = with_weights(lambda: ReportHeads(net.config.hidden_size, classes if rest else ()), rest)
        tokenizer = Tokenizer.from_str(json.dumps(words))
        return _tried(TransformerEncoder(settings, tokenizer, net, heads.classify_layers))


def build_net(config: Mapping[str, Any]) -> Any:
    """With random weights."""
    from transformers import AutoConfig, AutoModel

    return _without_pooler(AutoModel.from_config(AutoConfig.for_model(**config), **_BUILD))  # type: ignore[no-untyped-call,unused-ignore]


@contextmanager
def _using_transformers(subject: str) -> Iterator[Any]:
    """The library, kept quiet. It and its tokenizers raise every kind of exception at a bad file."""
    try:
        import transformers
    except ImportError:
        raise ModelError(
            f"{subject} needs Hugging Face's libraries. In CaseScope's folder, run: "
            'pip install ".[transformers]"'
        ) from None
    logging: Any = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    except CaseScopeError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        raise ModelError(f"{subject} cannot be used as an encoder: {cause}") from None
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def _json(path: Path) -> Any:
    """Empty if there is no such file."""
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _check_config(config: Mapping[str, Any], subject: str) -> None:
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    if "model_type" not in config:
        raise ModelError(
            f"{subject} has no config.json that names a model_type. Name a folder from save_pretrained."
        )
    if "auto_map" in config:
        raise ModelError(
            f"{subject} needs code of its own, which CaseScope never runs. Compute the embeddings yourself, "
            "or pass a function to load_model."
        )
    is_plain = not (config.get("is_encoder_decoder") or config.get("quantization_config"))
    if not (is_plain and config["model_type"] in MODEL_FOR_MASKED_LM_MAPPING_NAMES):
        raise ModelError(
            f"{subject} is a {config['model_type']} model, and no unquantized text encoder of BERT's family. "
            "Compute the embeddings yourself, or pass a function to load_model."
        )


def _check_files(folder: Path) -> None:
    if not any(folder.glob("model*.safetensors")):
        raise ModelError(
            f"{folder} has no model.safetensors, and CaseScope reads no other weights. If you trust the "
            "folder, write one with: AutoModel.from_pretrained(folder).save_pretrained(folder)"
        )
    # Without these, the library makes up an empty vocabulary.
    if not any(any(folder.glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model")):
        raise ModelError(f"{folder} has no tokenizer. Add it with: tokenizer.save_pretrained(folder)")


def _sentence_recipe(folder: Path) -> _SentenceRecipe:
    steps = {step["type"].rpartition(".")[2]: step["path"] for step in _json(folder / "modules.json")}
    others = sorted(steps.keys() - {"Transformer", "Pooling", "Normalize"})
    if _json(folder / "config_sentence_transformers.json").get("default_prompt_name"):
        others.append("prompt")
    if others:
        raise ModelError(
            f"{folder} has a {others[0]} step, which CaseScope does not apply. Compute the embeddings "
            "yourself, or pass a function to load_model."
        )
    pooling = _json(folder / Path(steps["Pooling"]).name / "config.json") if "Pooling" in steps else {}
    flags = [key for key, is_on in pooling.items() if key.startswith("pooling_mode_") and is_on]
    modes = [_OLDER_POOLING_FLAGS.get(flag) for flag in flags] or [pooling.get("pooling_mode")]
    limits = _json(folder / "sentence_bert_config.json")
    return _SentenceRecipe(
        next((mode for mode in POOLINGS if modes == [mode]), None),
        "Normalize" in steps,
        limits.get("max_seq_length"),
        bool(limits.get("do_lower_case")),
    )


def _without_pooler(net: Any) -> Any:
    """It is never used, and where a folder lacks it, its random weights would change the digest."""
    if hasattr(net, "pooler"):
        net.pooler = None
    return net


def _prefix_of(net: Any, tensors: Mapping[str, Tensor]) -> str | None:
    names = list(net.state_dict())
    prefixes = [key.removesuffix(names[0]) for key in tensors if f".{key}".endswith(f".{names[0]}")]
    return next((each for each in prefixes if all(each + name in tensors for name in names)), None)


def _positions(net: Any) -> int:
    """RoBERTa's kin number their positions from after the padding's."""
    table = getattr(getattr(net, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return int(net.config.max_position_embeddings - (0 if padding is None else padding + 1))


def _bare_tokenizer(words: Any, lower_case: bool) -> Any:
    from tokenizers import normalizers

    tokenizer = words.backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    if lower_case:
        steps = [normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])]
        tokenizer.normalizer = normalizers.Sequence(steps)
    return tokenizer


def _tried(encoder: TransformerEncoder) -> TransformerEncoder:
    """What does not fit should fail now, beside the file's name."""
    if encoder.tokenizer.get_vocab_size() > encoder.net.get_input_embeddings().num_embeddings:
        raise ValueError("its tokenizer has more tokens than it has vectors")
    encoder.embed([encoder.read(Report("", "a"))])
    return encoder
