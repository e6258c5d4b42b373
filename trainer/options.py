"""Fields of option dataclasses: one declaration serves Python, the manifest and the flags."""

import dataclasses
import math
from typing import Any, TypeVar

from trainer.errors import InputError

T = TypeVar("T")


def option(
    default: T,
    help: str,
    *,
    choices: tuple[str, ...] | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    metavar: str | None = None,
) -> T:
    """Declare a field of an `Options` class. Limits are inclusive; `None` is always allowed."""
    metadata = {
        "help": help,
        "choices": choices,
        "minimum": minimum,
        "maximum": maximum,
        "metavar": metavar,
    }
    return dataclasses.field(default=default, metadata=metadata)


def flag(name: str) -> str:
    """The command-line spelling of an option."""
    return "--" + name.replace("_", "-")


@dataclasses.dataclass(frozen=True)
class Options:
    """Base of each stage's options: checks every field against its declared limits."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, limits = getattr(self, field.name), field.metadata
            if value is None:
                continue
            name = flag(field.name)
            if isinstance(value, float) and not math.isfinite(value):
                raise InputError(f"{name} must be a finite number, not {value}.")
            if limits["choices"] and value not in limits["choices"]:
                choices = ", ".join(limits["choices"])
                raise InputError(f"{name} must be one of {choices}, not {value!r}.")
            if limits["minimum"] is not None and value < limits["minimum"]:
                raise InputError(f"{name} must be at least {limits['minimum']}, not {value}.")
            if limits["maximum"] is not None and value > limits["maximum"]:
                raise InputError(f"{name} must be at most {limits['maximum']}, not {value}.")

    @classmethod
    def take(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Remove this class's options from `given`, and return them."""
        names = [field.name for field in dataclasses.fields(cls)]
        return {name: given.pop(name) for name in names if name in given}


def split_options(given: dict[str, Any], *stages: type[Options]) -> list[Any]:
    """One instance of each stage's options. An option that none of them has is an error."""
    rest = dict(given)
    options = [stage(**stage.take(rest)) for stage in stages]
    if rest:
        raise InputError(f"{flag(next(iter(rest)))} does not apply here. Leave it out.")
    return options
