"""Flags from the fields of a settings class, and the settings from those flags."""

import argparse
from functools import partial
from typing import Any

from casescope.options import Option, options_of


class Once(argparse.Action):
    """argparse would take the last of several in silence."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        if getattr(args, self.dest) not in (None, value):
            parser.error(f"{flag} is given twice, and takes one value")
        setattr(args, self.dest, value)


def comma_separated(text: str, kind: Any = str) -> tuple[Any, ...]:
    try:
        return tuple(kind(part.strip()) for part in text.split(",") if part.strip())
    except ValueError:
        raise argparse.ArgumentTypeError("give whole numbers, with commas between them") from None


def add_options(group: argparse._ActionsContainer, settings: type, *names: str, prefix: str = "") -> None:
    """For these fields, or all. `prefix` comes before each flag's name."""
    for each in options_of(settings).values():
        if each.name in (names or [each.name]):
            flag, stored = f"--{prefix}{each.flag[2:]}", _stored_as(settings, each.name, prefix)
            if each.opposite:
                either = group.add_mutually_exclusive_group()
                for (name, help), value in (((flag, each.help), True), (each.opposite, False)):
                    either.add_argument(name, dest=stored, action="store_const", const=value, help=help)
            else:
                group.add_argument(flag, dest=stored, default=None, help=_help(each), **_parsing(each))


def given(args: argparse.Namespace, settings: type, prefix: str = "") -> dict[str, Any]:
    """The fields that the user set."""
    values = {name: getattr(args, _stored_as(settings, name, prefix), None) for name in options_of(settings)}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in values.items() if v is not None}


def _stored_as(settings: type, name: str, prefix: str) -> str:
    return f"{prefix}{settings.__name__}.{name}"


def _help(option: Option) -> str:
    default = ",".join(map(str, option.default or ())) if option.is_list else option.default
    is_telling = default not in (None, "") and default is not False
    return f"{option.help} (default: {default})" if is_telling else option.help


def _parsing(option: Option) -> dict[str, Any]:
    if option.kind is bool:
        return {"action": "store_true" if option.is_switch else argparse.BooleanOptionalAction}
    if option.choices:
        return {"choices": option.choices}
    if option.repeats:
        return {"action": "append", "metavar": option.metavar}
    if option.is_list:
        return {"type": partial(comma_separated, kind=option.kind), "metavar": option.metavar}
    action = "store" if option.kind in (int, float, str) else Once
    return {"type": option.kind, "metavar": option.metavar, "action": action}
