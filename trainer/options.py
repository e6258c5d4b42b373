"""Fields of option dataclasses: one declaration serves Python, the manifest and the flags."""

import dataclasses
import difflib
import math
import numbers
import os
import typing
from collections.abc import Mapping
from typing import Any, TypeVar

from trainer.errors import InputError

T = TypeVar("T")


def option(default: T, help: str, **limits: Any) -> T:
    """A field of an `Options` class, with `choices`, `minimum`, `maximum` or a `metavar`."""
    unset = dict.fromkeys(("choices", "minimum", "maximum", "metavar"))
    return dataclasses.field(default=default, metadata={"help": help, **unset, **limits})


def flag(name: str) -> str:
    """The command-line spelling of an option."""
    return "--" + name.replace("_", "-")


def value_type(field: dataclasses.Field) -> Any:
    """`bool`, `int`, `float` or `str`, whether or not the field may be `None`."""
    return (typing.get_args(field.type) or (field.type,))[0]


def _as_kind(name: str, value: Any, kind: type) -> Any:
    """A path, or one of NumPy's numbers, as the plain type that a manifest can hold."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    is_number = isinstance(value, numbers.Real)
    fits = {int: is_number and value % 1 == 0, float: is_number, str: isinstance(value, str)}
    if not (value in (True, False) if kind is bool else fits[kind]):
        noun = {bool: "True or False", int: "a whole number", float: "a number", str: "a string"}
        raise InputError(f"{name} must be {noun[kind]}, not {value!r}.")
    return kind(value)


def whole(name: str, value: Any, minimum: int) -> int:
    """An argument that is no field of an `Options` class, checked as those are."""
    if (number := _as_kind(name, value, int)) < minimum:
        raise InputError(f"{name} must be at least {minimum}, not {number}.")
    return number


@dataclasses.dataclass(frozen=True)
class Options:
    """Base of each stage's options: checks every field's limits. `None` means the default."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, limits = getattr(self, field.name), field.metadata
            if value is None:
                object.__setattr__(self, field.name, field.default)
                continue
            name = flag(field.name)
            value = _as_kind(name, value, value_type(field))
            object.__setattr__(self, field.name, value)
            if isinstance(value, float) and not math.isfinite(value):
                raise InputError(f"{name} must be a finite number, not {value}.")
            if limits["choices"] and value not in limits["choices"]:
                choices = ", ".join(limits["choices"])
                raise InputError(f"{name} must be one of {choices}, not {value!r}.")
            if limits["minimum"] is not None and value < limits["minimum"]:
                raise InputError(f"{name} must be at least {limits['minimum']}, not {value}.")
            if limits["maximum"] is not None and value > limits["maximum"]:
                raise InputError(f"{name} must be at most {limits['maximum']}, not {value}.")


def options_of(given: Mapping[str, Any], *stages: type[Options]) -> dict[str, Any]:
    """Those of the `given` options that belong to these stages."""
    names = {field.name for stage in stages for field in dataclasses.fields(stage)}
    return {name: value for name, value in given.items() if name in names}


def split_options(given: Mapping[str, Any], *stages: type[Options]) -> list[Any]:
    """One instance of each stage's options. An option that none of them has is an error."""
    for name in given.keys() - options_of(given, *stages).keys():
        known = [field.name for stage in stages for field in dataclasses.fields(stage)]
        near = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
        remedy = f"Did you mean {flag(near[0])}?" if near else "Leave it out."
        raise InputError(f"{flag(name)} does not apply here. {remedy}")
    return [stage(**options_of(given, stage)) for stage in stages]
