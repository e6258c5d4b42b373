"""The predictive distribution of cells, by position."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from trainer.answers.mixture import Mixture
from trainer.errors import InputError
from trainer.likelihoods import LIKELIHOODS, find_likelihood
from trainer.likelihoods.base import Cells
from trainer.saved.factors import Factors, Side

if TYPE_CHECKING:
    from trainer.saved.model import Model

# A posterior's θ·β is close to normal. Even steps, unlike Gauss-Hermite's, leave no gaps in the
# density where the likelihood is several times narrower than that.
_NODES = np.linspace(-4.0, 4.0, 41)
_NUMBERS_AT_ONCE = 2**18


def is_probabilistic(model: str, kind: str) -> bool:
    """Whether the model gives cells a distribution, and not just a loss."""
    return model in LIKELIHOODS and hasattr(find_likelihood(model, kind), "distribution")


class Predictive:
    """A trained model's likelihood with its learned numbers, in float64."""

    def __init__(self, model: "Model | Factors", posterior: bool = True) -> None:
        """With `posterior=False`, a posterior's mean stands for all of it."""
        name, self.kind = model.description["model"], model.description["kind"]
        if not is_probabilistic(name, self.kind):
            fitting = [n for n in LIKELIHOODS if self.kind in LIKELIHOODS[n]]
            fitting = [n for n in fitting if is_probabilistic(n, self.kind)]
            raise InputError(
                f"--model {name} has scores but no probabilities. "
                f"Train with one of: {', '.join(fitting)}."
            )
        stored = model.description["likelihood"]
        self.likelihood: Any = find_likelihood(name, self.kind)(stored["settings"])
        self.shared = {key: tf.constant(x, tf.float64) for key, x in stored["shared"].items()}
        self.rows, self.columns = model.rows, model.columns
        self.has_posterior = posterior and "deviations" in self.rows.extras

    def distribution(self, rows: np.ndarray, columns: np.ndarray) -> tfd.Distribution:
        """A batch of `[pairs]` distributions. Under a posterior, each is a mixture over θ·β."""
        theta, beta = self.rows.factors[rows], self.columns.factors[columns]
        products = np.vecdot(theta, beta, dtype=np.float64)
        numbers = numbers_of(self.rows, rows), numbers_of(self.columns, columns)
        if not self.has_posterior:
            return self.likelihood.distribution(Cells(tf.constant(products), *numbers, self.shared))
        of_theta = self.rows.extras["deviations"][rows] ** 2
        of_beta = self.columns.extras["deviations"][columns] ** 2
        variances = np.vecdot(of_theta, beta**2 + of_beta) + np.vecdot(theta**2, of_beta)
        grid = tf.constant(products[:, None] + np.sqrt(variances)[:, None] * _NODES)
        row, column = tf.nest.map_structure(lambda x: x[:, None], numbers)
        components = self.likelihood.distribution(Cells(grid, row, column, self.shared))
        return Mixture(tfd.Categorical(logits=-(_NODES**2) / 2), components)

    def batches(
        self, rows: np.ndarray, columns: np.ndarray
    ) -> Iterator[tuple[slice, tfd.Distribution]]:
        """The same in bounded memory."""
        size = _NUMBERS_AT_ONCE // (len(_NODES) if self.has_posterior else 4)
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            yield part, self.distribution(rows[part], columns[part])

    def check_values(self, values: np.ndarray) -> None:
        """Refuse values that the model cannot give a probability. NaN is a missing value."""
        values = values[~np.isnan(values)]
        if self.kind != "real" and (values < 0).any():
            raise InputError(f"A count cannot be {values.min():g}.")
        if self.likelihood.settings.get("discrete") and (broken := values[values % 1 != 0]).size:
            raise InputError(
                f"The model is of whole counts, and {broken[0]:g} is not one. "
                "Round the values, or train with --no-discrete."
            )


def numbers_of(side: Side, positions: np.ndarray | slice) -> dict[str, tf.Tensor]:
    """The constants and learned terms of some keys, as a likelihood reads them."""
    numbers = {name: x for name, x in side.extras.items() if x.ndim == 1} | {"bias": side.biases}
    return {name: tf.constant(x[positions].astype(np.float64)) for name, x in numbers.items()}


def prob_nonzero(distribution: tfd.Distribution) -> np.ndarray:
    return -np.expm1(distribution.log_prob(np.float64(0)).numpy())


def tails(level: float) -> np.ndarray:
    """The probabilities at the ends of a central interval."""
    if not 0 < level < 1:
        raise InputError(f"--level must be between 0 and 1, such as 0.9, not {level:g}.")
    return np.array([1 - level, 1 + level]) / 2
