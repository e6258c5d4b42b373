"""An argument parser that reads a line in the same way on every version of Python."""

import argparse
import functools
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from trainer.redaction import without_secrets

_NEGATIVE_NUMBER = re.compile(r"-\.?\d")
# Put before a value, it keeps argparse from seeing a flag. No shell can pass this character.
_VALUE_MARK = "\0"


class Parser(argparse.ArgumentParser):
    """A parser with short errors, which takes flags and positional arguments in any order.

    Attributes:
        arguments: every argument that was added to it or, by `add_to_group`, to a group of it.
    """

    def __init__(self, **settings: Any) -> None:
        self.arguments: list[argparse.Action] = []
        self._hidden_help: dict[argparse.Action, str | None] = {}
        super().__init__(**settings)
        for value_type in (None, str, int, float, Path):
            self.register("type", value_type, functools.partial(_convert, value_type or str))

    def add_argument(self, *names: Any, **settings: Any) -> argparse.Action:
        argument = super().add_argument(*names, **settings)
        self.arguments.append(argument)
        return argument

    def add_to_group(self, group: Any, flag: str, **settings: Any) -> argparse.Action:
        """Adds a flag to a group that `add_argument_group` gave."""
        argument = group.add_argument(flag, **settings)
        self.arguments.append(argument)
        return argument

    def hide(self, argument: argparse.Action) -> None:
        """Moves a flag from `--help` to `--help-all`. It works as before."""
        if not self._hidden_help:
            self.add_argument(
                "--help-all",
                action=_PrintFullHelp,
                nargs=0,
                default=argparse.SUPPRESS,
                help="also show the options for experiments and benchmarks",
            )
        self._hidden_help[argument] = argument.help
        argument.help = argparse.SUPPRESS

    def format_full_help(self) -> str:
        """The help with the hidden flags too."""
        for argument, text in self._hidden_help.items():
            argument.help = text
        full_help = self.format_help()
        for argument in self._hidden_help:
            argument.help = argparse.SUPPRESS
        return full_help

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        """Parses the words after a command's name, or exits with a message."""
        marked = _mark_values(words)
        # The ordinary parse goes first, as only it names all the missing arguments at once.
        arguments, left_over = self.parse_known_args(marked)
        if left_over:  # such as the row in `recommend MODEL --top 2 ROW`
            return self.parse_intermixed_args(marked)
        return arguments

    def error(self, message: str) -> NoReturn:
        """Exits with the message and a pointer to the help, in place of the whole usage."""
        quoted_mark = repr(_VALUE_MARK).strip("'")
        message = message.replace(_VALUE_MARK, "").replace(quoted_mark, "")
        self.exit(2, f"error: {without_secrets(message)}\nSee: {self.prog} --help\n")


class ShortUsage(argparse.HelpFormatter):
    """Writes `[options]` in the usage line, in place of all the flags that may be left out."""

    def add_usage(
        self, usage: str | None, actions: Iterable[argparse.Action], groups: Any, prefix: Any = None
    ) -> None:
        needed = [action for action in actions if action.required or not action.option_strings]
        others = argparse.Action([], "options", nargs=argparse.OPTIONAL)
        super().add_usage(usage, [*needed, others], [], prefix)


class _PrintFullHelp(argparse.Action):
    def __call__(self, parser: Any, *_: Any, **__: Any) -> None:
        print(parser.format_full_help(), end="")
        parser.exit()


def _mark_values(words: Sequence[str]) -> list[str]:
    """Marks the values that some versions of argparse take for flags.

    Those are a word that starts like a negative number, as in `--range -10,10`, and any word after
    `--`, which an intermixed parse can lose sight of.
    """
    marked = []
    flags_have_ended = False
    for word in words:
        is_value = flags_have_ended or _NEGATIVE_NUMBER.match(word)
        marked.append(_VALUE_MARK + word if is_value else word)
        if word == "--":
            flags_have_ended = True
    return marked


def _convert(value_type: Callable[[str], Any], word: str) -> Any:
    return value_type(word.removeprefix(_VALUE_MARK))
