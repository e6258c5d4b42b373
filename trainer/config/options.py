"""Declares options. One declaration gives a flag, a keyword and an entry in the manifest.

```python
class RunOptions(Options, frozen=True):
    title = "run"
    epochs: Annotated[int | None, Help("passes over the counts", minimum=1)] = None
```
"""

import dataclasses
import difflib
import functools
import math
import os
import typing
from collections.abc import Callable, Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self

import msgspec

from trainer.errors import InputError

_PATH_METAVARS = ("FILE", "DIR", "MODEL", "COUNTS", "TABLE", "PATH", "ADDRESS")
_TYPE_NAMES = {bool: "True or False", int: "a whole number", float: "a number", str: "a string"}


@dataclasses.dataclass(frozen=True)
class Help:
    """What an option means, which values it takes, and where it applies.

    Attributes:
        text: its line in `--help`.
        minimum, maximum: the limits of a number.
        metavar: what stands for its value in `--help`. Of a `FILE`, a `DIR` and their like, a
            manifest records no URL and no absolute path.
        spell: turns other forms that Python callers give, such as a list, into its one spelling.
        text_only: it is refused for tables.
        needs_steps: it is refused for a model that takes no gradient steps.
        decides_weights: a resumed run must have the value that its checkpoint has.
        in_update: `lambert update` takes it too.
        advanced: it serves experiments and benchmarks, so only `--help-all` lists it.
    """

    text: str
    minimum: float | None = None
    maximum: float | None = None
    metavar: str | None = None
    spell: Callable[[Any], Any] | None = None
    text_only: bool = False
    needs_steps: bool = False
    decides_weights: bool = False
    in_update: bool = False
    advanced: bool = False


@dataclasses.dataclass(frozen=True)
class Option:
    """One field of an `Options` class.

    Attributes:
        type: `bool`, `int`, `float` or `str`.
        choices: the only values that it takes, or none if it takes any.
    """

    name: str
    type: type
    default: Any
    help: Help
    choices: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return flag(self.name)

    @property
    def holds_path(self) -> bool:
        """Whether its value is a path or a URL, as its `metavar` tells the user."""
        return self.help.metavar in _PATH_METAVARS

    def convert(self, value: Any) -> Any:
        """The value as the plain type that a manifest can hold.

        Raises:
            InputError: if it is of another type, or outside the limits.
        """
        if self.help.spell:
            value = self.help.spell(value)
        value = _convert(self.flag, value, self.type)
        if self.choices and value not in self.choices:
            choices = ", ".join(self.choices)
            raise InputError(f"{self.flag} must be one of {choices}, not {value!r}.")
        if self.type in (int, float):
            _check_limits(self.flag, value, self.help.minimum, self.help.maximum)
        return value


class Options(msgspec.Struct, frozen=True):
    """A section of options: one group in `--help`. Each field is `Annotated` with its `Help`."""

    title: ClassVar[str] = ""

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> Self:
        """The section that a caller's keywords give. `None` stands for the default."""
        options = cls(**parse_keywords(keywords, declared(cls)))
        options.check()
        return options

    def check(self) -> None:
        """Raises `InputError` if some of the values do not go together."""


@functools.cache
def declared(*sections: type[Options]) -> tuple[Option, ...]:
    """The options of some sections, in the order of their declaration."""
    fields = (field for section in sections for field in msgspec.structs.fields(section))
    return tuple(_describe(field) for field in fields)


def parse_keywords(keywords: Mapping[str, Any], options: Iterable[Option]) -> dict[str, Any]:
    """Converts a caller's keywords, and leaves out those that are `None`.

    Raises:
        InputError: for a keyword that is not among `options`, or a value that it does not take.
    """
    by_name = {option.name: option for option in options}
    values = {}
    for name, value in keywords.items():
        if name not in by_name:
            near = difflib.get_close_matches(name, by_name, n=1, cutoff=0.8)
            remedy = f"Did you mean {flag(near[0])}?" if near else "Leave it out."
            raise InputError(f"{flag(name)} does not apply here. {remedy}")
        if value is not None:
            values[name] = by_name[name].convert(value)
    return values


def refuse(options: Iterable[Option], reason: str) -> None:
    """Raises `InputError` about the first of these options, if there is any.

    Args:
        reason: the words after its flag, such as "applies to text only".
    """
    if option := next(iter(options), None):
        raise InputError(f"{option.flag} {reason}. Leave it out.")


def flag(name: str) -> str:
    """The command-line spelling of a keyword."""
    return "--" + name.replace("_", "-")


def whole(name: str, value: Any, minimum: int) -> int:
    """Converts a function's argument as an option of type `int` is converted."""
    number = _convert(name, value, int)
    _check_limits(name, number, minimum, None)
    return number


def column_name(value: Any) -> Any:
    """A `Help.spell` for a table's column, which may be given by its position."""
    return str(value) if isinstance(value, int) else value


def _describe(field: msgspec.structs.FieldInfo) -> Option:
    annotation, help = typing.get_args(field.type)
    if typing.get_origin(annotation) in (typing.Union, UnionType):
        (annotation,) = (arm for arm in typing.get_args(annotation) if arm is not NoneType)
    if typing.get_origin(annotation) is Literal:
        return Option(field.name, str, field.default, help, typing.get_args(annotation))
    return Option(field.name, annotation, field.default, help)


def _convert(name: str, value: Any, target: type) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif getattr(value, "ndim", None) == 0:  # one of NumPy's scalars
        value = value.item()
    try:
        # The lax mode takes 4.0 for 4 and 1 for True, but would also parse a string.
        return msgspec.convert(value, target, strict=isinstance(value, str))
    except msgspec.ValidationError:
        raise InputError(f"{name} must be {_TYPE_NAMES[target]}, not {value!r}.") from None


def _check_limits(name: str, value: float, minimum: float | None, maximum: float | None) -> None:
    if not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value}.")
    try:
        msgspec.convert(value, Annotated[float, msgspec.Meta(ge=minimum, le=maximum)])
    except msgspec.ValidationError:
        is_low = minimum is not None and value < minimum
        limit = f"at least {minimum}" if is_low else f"at most {maximum}"
        raise InputError(f"{name} must be {limit}, not {value}.") from None
