"""The one typed `Config`. Flags, keywords and the manifest's `options` are views of it."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar

import msgspec

from trainer.config.counting import CountOptions, ResourceOptions, TableOptions, TextOptions
from trainer.config.options import Option, Options, declared, parse_keywords
from trainer.config.training import (
    LikelihoodOptions,
    ModelOptions,
    RunOptions,
    ShardOptions,
    VectorOptions,
)

Section = TypeVar("Section")


class Config:
    """An immutable set of settings, which are read through typed sections.

    A section is an `Options` class, or any struct or dataclass whose fields have defaults. The
    core's sections are properties, and a feature's are found by their class:

    ```python
    config = Config.parse({"dim": 300, "senses": 3}, [ModelOptions, UseOptions])
    config.model.dim  # 300
    config.model.seed  # 0, the default
    config[UseOptions].senses  # 3
    ```

    A config holds only the values that were set, so it can tell them from the defaults.

    Args:
        values: by name, as `to_dict` gave them. They are trusted: a user's go through `parse`.
    """

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self._values: dict[str, Any] = _to_builtins(dict(values or {}))
        self._sections: dict[type, Any] = {}

    @classmethod
    def parse(cls, keywords: Mapping[str, Any], sections: Sequence[type[Options]]) -> Self:
        """Converts and checks a user's keywords or flags. `None` stands for the default.

        Raises:
            InputError: if a keyword is in none of the `sections`, or its value is wrong.
        """
        config = cls(parse_keywords(keywords, declared(*sections)))
        for section in sections:
            config[section].check()
        return config

    @classmethod
    def of(cls, *sections: Any) -> Self:
        """A config in which every field of these section instances is set."""
        values: dict[str, Any] = {}
        for section in sections:
            values |= _to_builtins(section)
        return cls(values)

    def to_dict(self) -> dict[str, Any]:
        """The values by name, as a manifest stores them."""
        return _to_builtins(self._values)

    def __getitem__(self, section: type[Section]) -> Section:
        """A section, with its defaults for whatever is not set."""
        if section not in self._sections:
            self._sections[section] = msgspec.convert(self._set_values(), section)
        return self._sections[section]

    def __or__(self, other: "Config") -> "Config":
        """Both together. A value that `other` has set replaces this one's."""
        return Config(other._values | self._values | other._set_values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self._set_values() == other._set_values()

    def __repr__(self) -> str:
        return f"Config({self._values!r})"

    def given(self, *sections: type[Options]) -> dict[Option, Any]:
        """The options of these sections that are set, with their values."""
        values = self._set_values()
        options = declared(*sections)
        return {option: values[option.name] for option in options if option.name in values}

    def only(self, *sections: type) -> "Config":
        """The values that belong to these sections."""
        names = field_names(*sections)
        return Config({name: value for name, value in self._values.items() if name in names})

    def without(self, *sections: type) -> "Config":
        """The values that belong to none of these sections."""
        names = field_names(*sections)
        return Config({name: value for name, value in self._values.items() if name not in names})

    def replace(self, section: type, **changes: Any) -> "Config":
        """With some fields of a section set, or unset by `None`."""
        if unknown := changes.keys() - field_names(section):
            raise TypeError(f"{section.__name__} has no field {min(unknown)}.")
        return Config(self._values | changes)

    @property
    def counting(self) -> CountOptions:
        return self[CountOptions]

    @property
    def text(self) -> TextOptions:
        return self[TextOptions]

    @property
    def table(self) -> TableOptions:
        return self[TableOptions]

    @property
    def resources(self) -> ResourceOptions:
        return self[ResourceOptions]

    @property
    def model(self) -> ModelOptions:
        return self[ModelOptions]

    @property
    def likelihood(self) -> LikelihoodOptions:
        return self[LikelihoodOptions]

    @property
    def vectors(self) -> VectorOptions:
        return self[VectorOptions]

    @property
    def shards(self) -> ShardOptions:
        return self[ShardOptions]

    @property
    def run(self) -> RunOptions:
        return self[RunOptions]

    def _set_values(self) -> dict[str, Any]:
        return {name: value for name, value in self._values.items() if value is not None}


def _to_builtins(value: Any) -> Any:
    """A copy made of dicts, lists and plain values. The hook converts NumPy's types."""
    return msgspec.to_builtins(value, enc_hook=lambda array: array.tolist())


@functools.cache
def field_names(*sections: Any) -> frozenset[str]:
    """The names of all the fields of some sections."""
    names: set[str] = set()
    for section in sections:
        if issubclass(section, msgspec.Struct):
            names.update(section.__struct_fields__)
        else:
            names.update(field.name for field in dataclasses.fields(section))
    return frozenset(names)
