"""Turns sections of options into flags, and the flags that were typed into a config."""

import argparse
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from trainer.cli.parser import Parser
from trainer.config import Config
from trainer.config.options import Option, Options, declared
from trainer.errors import InputError

_PLACEHOLDERS = {int: "N", float: "X", str: "NAME"}
_SHARED: dict[str, dict[str, Any]] = {
    "model": {"metavar": "MODEL", "help": "the folder of a trained model"},
    "--top": {
        "metavar": "N",
        "type": int,
        "default": 10,
        "help": "the number of results (default: 10)",
    },
    "--side": {
        "choices": ("row", "column"),
        "default": "row",
        "help": "compare row vectors (words, users) or column vectors (items) (default: row)",
    },
    "--json": {"action": "store_true", "help": "print the result as JSON"},
}


def add_shared(parser: Parser, *names: str) -> None:
    """Adds some of the arguments that many commands have: `model`, `--top`, `--side`, `--json`."""
    for name in names:
        parser.add_argument(name, **_SHARED[name])


def add_group(parser: Parser, title: str, options: Iterable[Option]) -> None:
    """Adds a group of flags. One that the user leaves out is absent from the parsed arguments."""
    group = parser.add_argument_group(title)
    for option in options:
        settings = _settings(option)
        argument = parser.add_to_group(group, option.flag, default=argparse.SUPPRESS, **settings)
        if option.help.advanced:
            parser.hide(argument)


def add_options(parser: Parser, section: type[Options], title: str) -> None:
    """Adds a group with a flag for each option of a section."""
    add_group(parser, title, declared(section))


def add_sections(
    parser: Parser,
    sections: Sequence[type[Options]],
    is_wanted: Callable[[Option], bool] = lambda option: True,
) -> None:
    """Adds the wanted options of some sections. Sections of one title share a group."""
    groups: dict[str, list[Option]] = {}
    for section in sections:
        wanted = filter(is_wanted, declared(section))
        groups.setdefault(section.title, []).extend(wanted)
    for title, options in groups.items():
        add_group(parser, title, options)


def given(arguments: argparse.Namespace, *sections: type[Options]) -> dict[str, Any]:
    """The options of these sections that the user typed, as keywords for a public function."""
    names = {option.name for option in declared(*sections)}
    return {name: value for name, value in vars(arguments).items() if name in names}


def config(arguments: argparse.Namespace, sections: Sequence[type[Options]]) -> Config:
    """The options of these sections that the user typed, as a checked config."""
    return Config.parse(given(arguments, *sections), sections)


def parse_quantiles(text: str | None) -> list[float]:
    """The probabilities that `--quantiles` lists."""
    if text is None:
        return []
    probabilities = []
    for word in text.split(","):
        try:
            probability = float(word)
        except ValueError:
            probability = math.nan
        if not 0.0 < probability < 1.0:
            raise InputError(
                f"--quantiles takes numbers between 0 and 1, such as 0.01,0.99, not {word!r}."
            )
        probabilities.append(probability)
    return probabilities


def _settings(option: Option) -> dict[str, Any]:
    """The keywords of `add_argument` for an option."""
    text = option.help.text.replace("%", "%%")
    if option.type is bool:
        is_switch = option.default is False
        action = "store_true" if is_switch else argparse.BooleanOptionalAction
        return {"action": action, "help": text}
    if option.default is not None:
        default = f"{option.default:g}" if option.type is float else option.default
        text += f" (default: {default})"
    choices = _choices(option)
    placeholder = None if choices else _PLACEHOLDERS[option.type]
    metavar = option.help.metavar or placeholder
    return {"type": option.type, "choices": choices, "metavar": metavar, "help": text}


def _choices(option: Option) -> list[str] | None:
    if option.flag == "--model":  # the config knows nothing of the likelihoods
        from trainer.model.likelihoods import LIKELIHOODS

        return list(LIKELIHOODS)
    return list(option.choices) or None
