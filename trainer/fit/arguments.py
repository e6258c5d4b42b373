"""The arguments of the Keras model's constructor, and of a subclass's."""

import dataclasses
import inspect
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from trainer.component import model_sections
from trainer.config import Config, field_names
from trainer.config.training import ModelOptions
from trainer.errors import InputError
from trainer.fit.model_config import ModelConfig

# The entry of a config that holds the arguments which a constructor takes as `*args`.
_POSITIONAL = "positional_arguments"


def parse_options(likelihood: str | None, keywords: Mapping[str, Any]) -> Config:
    """The user's options, over the defaults that Keras's global seed and dtype policy set.

    Args:
        likelihood: another name for the option `model`.
    """
    given = Config.parse(keywords, model_sections())
    aliased = Config.parse({"model": likelihood}, [ModelOptions])
    if given | aliased != aliased | given:
        raise InputError(
            f"likelihood={likelihood!r} and model={given.model.model!r} name the same thing. "
            "Give one of them."
        )
    seed, _ = tf.compat.v1.random.get_seed(None)
    # Gradients would underflow in float16, so that policy leaves the precision at `auto`.
    precision = "bfloat16" if keras.config.dtype_policy().compute_dtype == "bfloat16" else None
    return Config().replace(ModelOptions, seed=seed, precision=precision) | given | aliased


@dataclasses.dataclass(frozen=True)
class Arguments:
    """What a constructor was given beside its first argument, the counts.

    Keras makes a subclass's config from its arguments, but not if one of them is like the counts.
    """

    by_name: dict[str, Any]

    @classmethod
    def of(cls, model_class: type, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Self:
        """The arguments of the call `model_class(*args, **kwargs)`."""
        _, *names = inspect.getfullargspec(model_class.__init__).args  # type: ignore[misc]
        by_name = dict(kwargs)
        if not args:
            by_name.pop(names[0] if names else "counts", None)
        if len(args[1:]) > len(names[1:]):
            by_name[_POSITIONAL] = list(args[1:])
        else:
            by_name |= zip(names[1:], args[1:], strict=False)
        for name in by_name.keys() & field_names(*model_sections()):
            if isinstance(by_name[name], os.PathLike):  # Keras cannot serialize it
                by_name[name] = os.fspath(by_name[name])
        return cls(by_name)


def construct(model_class: type, model_config: ModelConfig, config: Mapping[str, Any]) -> Any:
    """A model from its `Arguments`, its `name` and `trainable`, and what a subclass has added."""
    arguments = {name: _restored(value) for name, value in config.items()}
    # A subclass need not take these two.
    spec = inspect.getfullargspec(model_class.__init__)  # type: ignore[misc]
    for name in {"name", "trainable"} - {*spec.args, *spec.kwonlyargs}:
        arguments.pop(name, None)
    model = model_class(model_config, *arguments.pop(_POSITIONAL, ()), **arguments)
    model.name = config["name"]
    if model.trainable != config.get("trainable", True):
        model.trainable = not model.trainable
    return model


def _restored(value: Any) -> Any:
    """An argument for a new model, whether or not Keras has serialized it."""
    if isinstance(value, dict) and "class_name" in value:
        return keras.saving.deserialize_keras_object(value)
    if isinstance(value, dict):
        return {key: _restored(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_restored(item) for item in value)
    if isinstance(value, keras.Layer) and value.trainable:  # or both models would train it
        return value.from_config(value.get_config())
    return value
