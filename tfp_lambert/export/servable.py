"""Any fit as one thing: a function from raw columns to distributions, and its three signatures."""

import dataclasses
import keyword
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from tfp_lambert.export.inputs import Column

LEVELS = "levels"


class Part(NamedTuple):
    """The float64 distribution of the rows that a `[rows]` mask marks. Either may be a scalar."""

    distribution: tfd.Distribution
    is_covered: Any = True


@dataclasses.dataclass(frozen=True)
class Servable:
    """What is exported of a fit.

    Attributes:
        target: The name of the values.
        parts: Takes a `[rows]` tensor for each column. A row that no part covers gets NaN.
        about: What the manifest says of the fit, as plain JSON values.
    """

    target: str
    columns: tuple[Column, ...]
    parts: Callable[[Sequence[tf.Tensor]], list[Part]]
    about: dict[str, Any]

    def __post_init__(self) -> None:
        names = [column.name for column in self.columns]
        while self.target in names:  # a predictor may be called `y` too
            object.__setattr__(self, "target", self.target + "_")

    @property
    def input_names(self) -> dict[str, str]:
        """What a signature calls each column and the target. It takes only identifiers."""
        names: dict[str, str] = {}
        for heading in (*(column.name for column in self.columns), self.target):
            name = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W", "_", heading, flags=re.ASCII))
            taken = {LEVELS, "self", *map(str.lower, names.values())}
            while (
                name.lower() in taken or keyword.iskeyword(name) or keyword.iskeyword(name.lower())
            ):
                name += "_"
            names[heading] = name
        return names

    def signatures(self) -> dict[str, Any]:
        """`quantiles`, `cdf` and `log_prob`. Each gives one tensor, under its own name."""
        names = self.input_names
        specs = {names[column.name]: column.dtype for column in self.columns}
        target = names[self.target]

        def answer(inputs: dict[str, tf.Tensor], ask: Callable[..., tf.Tensor]) -> tf.Tensor:
            result = tf.constant(np.nan, tf.float64)
            for distribution, is_covered in self.parts([inputs[name] for name in specs]):
                result = tf.where(is_covered, ask(distribution), result)
            return result

        def quantiles(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
            levels = inputs[LEVELS][:, tf.newaxis]
            is_level = (levels > 0.0) & (levels < 1.0)
            tf.debugging.Assert(tf.reduce_all(is_level), ["Levels must be between 0 and 1."])
            return {"quantiles": tf.transpose(answer(inputs, lambda d: d.quantile(levels)))}

        def cdf(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
            y = inputs[target]
            return {"cdf": tf.where(tf.math.is_nan(y), y, answer(inputs, lambda d: d.cdf(y)))}

        def log_prob(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
            y = inputs[target]
            value = answer(inputs, lambda d: d.log_prob(y))
            return {"log_prob": tf.where(tf.math.is_nan(y), y, value)}

        return {
            "quantiles": _traced(quantiles, specs | {LEVELS: tf.float64}),
            "cdf": _traced(cdf, specs | {target: tf.float64}),
            "log_prob": _traced(log_prob, specs | {target: tf.float64}),
        }


def _traced(function: Callable[..., Any], dtypes: dict[str, tf.DType]) -> Any:
    specs = {name: tf.TensorSpec([None], dtype, name) for name, dtype in dtypes.items()}
    return tf.function(function, autograph=False).get_concrete_function(**specs)
