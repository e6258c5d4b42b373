"""Turns an options dataclass into command-line flags."""

import argparse
import dataclasses
from collections.abc import Collection
from typing import Any

from trainer.options import Options, flag, options_of, value_type

_SHARED: dict[str, dict[str, Any]] = {
    "model": {"metavar": "MODEL", "help": "a model's folder"},
    "--top": {"metavar": "N", "type": int, "default": 10, "help": "how many (default: 10)"},
    "--side": {"choices": ("row", "column"), "default": "row", "help": "whose (default: row)"},
    "--json": {"action": "store_true", "help": "print the result as JSON"},
}


def add_shared(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(name, **_SHARED[name])


def add_options(
    parser: argparse.ArgumentParser,
    options: type[Options],
    title: str,
    only: Collection[str] | None = None,
) -> None:
    """Add a flag for each field. A flag that the user leaves out is absent from the result."""
    add_to_group(parser.add_argument_group(title), options, only)


def add_to_group(group: Any, options: type[Options], only: Collection[str] | None) -> None:
    for field in dataclasses.fields(options):
        if only is not None and field.name not in only:
            continue
        kind = value_type(field)
        text = field.metadata["help"].replace("%", "%%")
        settings: dict[str, Any]
        if kind is bool:
            settings = {
                "action": "store_true" if field.default is False else argparse.BooleanOptionalAction
            }
        else:
            choices = field.metadata["choices"] and list(field.metadata["choices"])
            placeholder = None if choices else {int: "N", float: "X", str: "NAME"}[kind]
            settings = {
                "type": kind,
                "choices": choices,
                "metavar": field.metadata["metavar"] or placeholder,
            }
            if field.default is not None:
                text += f" (default: {field.default})"
        group.add_argument(flag(field.name), default=argparse.SUPPRESS, help=text, **settings)


def given(arguments: argparse.Namespace, *options: type[Options]) -> dict[str, Any]:
    """The options of these classes that the user typed."""
    return options_of(vars(arguments), *options)
