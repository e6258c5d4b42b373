"""Turns an options dataclass into command-line flags."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from trainer.config import Config
from trainer.config.options import Option, Options, declared

_PLACEHOLDERS = {int: "N", float: "X", str: "NAME"}
_SHARED: dict[str, dict[str, Any]] = {
    "model": {"metavar": "MODEL", "help": "a model's folder"},
    "--top": {"metavar": "N", "type": int, "default": 10, "help": "how many (default: 10)"},
    "--side": {"choices": ("row", "column"), "default": "row", "help": "whose (default: row)"},
    "--json": {"action": "store_true", "help": "print the result as JSON"},
}


def add_shared(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(name, **_SHARED[name])


def add_options(parser: argparse.ArgumentParser, section: type[Options], title: str) -> None:
    """Adds a group with a flag for each option of a section."""
    add_flags(parser.add_argument_group(title), declared(section))


def add_sections(
    parser: argparse.ArgumentParser,
    sections: Sequence[type[Options]],
    is_wanted: Callable[[Option], bool] = lambda option: True,
) -> None:
    """Adds the wanted options of some sections. Sections of one title share a group."""
    groups: dict[str, list[Option]] = {}
    for section in sections:
        groups.setdefault(section.title, []).extend(filter(is_wanted, declared(section)))
    for title, options in groups.items():
        add_flags(parser.add_argument_group(title), options)


def add_flags(group: Any, options: Iterable[Option]) -> None:
    """Adds a flag for each option. A flag that the user leaves out is absent from the result."""
    for option in options:
        text = option.help.text.replace("%", "%%")
        settings: dict[str, Any]
        if option.type is bool:
            is_switch = option.default is False
            settings = {"action": "store_true" if is_switch else argparse.BooleanOptionalAction}
        else:
            choices = _choices(option)
            metavar = option.help.metavar or (None if choices else _PLACEHOLDERS[option.type])
            settings = {"type": option.type, "choices": choices, "metavar": metavar}
            if option.default is not None:
                text += f" (default: {option.default})"
        group.add_argument(option.flag, default=argparse.SUPPRESS, help=text, **settings)


def given(arguments: argparse.Namespace, *sections: type[Options]) -> dict[str, Any]:
    """The options of these sections that the user typed, as keywords."""
    names = {option.name for option in declared(*sections)}
    return {name: value for name, value in vars(arguments).items() if name in names}


def config(arguments: argparse.Namespace, sections: Sequence[type[Options]]) -> Config:
    """The same as a checked config."""
    return Config.parse(given(arguments, *sections), sections)


def _choices(option: Option) -> list[str] | None:
    if option.flag == "--model":  # the config knows nothing of the likelihoods
        from trainer.model.likelihoods import LIKELIHOODS

        return list(LIKELIHOODS)
    return list(option.choices) or None
