"""A setting that says what it is. Its flag, its help and its caption in a dialog all come from that."""

from collections.abc import Sequence
from dataclasses import field, fields
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")


class Option(NamedTuple):
    name: str
    default: Any
    kind: Any
    """Its type, without None; of a tuple, its items'."""
    is_list: bool
    choices: Sequence[str]
    help: str
    flag: str
    metavar: str
    caption: str = ""
    opposite: tuple[str, str] | None = None
    """The flag that sets it to False, and its help, if that is not --no-NAME."""
    is_switch: bool = False
    """It has no flag for False."""
    repeats: bool = False
    """A list is given by repeating the flag, not with commas."""


def option(default: T, help: str, *, most: int = 0, **details: Any) -> T:
    """A dataclass field. `details` are `Option`'s, and `most` is a limit for its owner to check."""
    return field(default=default, metadata={"help": help, "details": details, "most": most})


def options_of(settings: Any) -> dict[str, Option]:
    hints, found = get_type_hints(settings), {}
    for each in fields(settings):
        if "help" in each.metadata:
            kind = hints[each.name]
            if get_origin(kind) in (Union, UnionType):
                kind = next(part for part in get_args(kind) if part is not NoneType)
            is_list = get_origin(kind) is tuple
            choices = get_args(kind) if get_origin(kind) is Literal else ()
            kind = get_args(kind)[0] if is_list else str if choices else kind
            usual = {"flag": f"--{each.name.replace('_', '-')}", "metavar": "NAME" if kind is str else "N"}
            details = usual | each.metadata["details"]
            found[each.name] = Option(
                each.name, each.default, kind, is_list, choices, each.metadata["help"], **details
            )
    return found
