"""What a likelihood is: a loss on filled cells, a loss on empty ones, and weights of its own."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.errors import InputError

Constants = dict[str, np.ndarray]

# The product that stands in for a cell that must cost nothing as an empty one.
HIDDEN = -1e4
# A rate this large on an empty cell is far from any optimum.
_LARGEST_LOG_RATE = 20.0


@dataclasses.dataclass(frozen=True)
class Cells:
    """What a likelihood knows of some cells. All of it broadcasts against `products`.

    Attributes:
        products: θ·β.
        row: each row's constants and learned terms, by name. There is always a `bias`.
        column: the same for each column.
        shared: the likelihood's own learned numbers, by name.
    """

    products: tf.Tensor
    row: Mapping[str, tf.Tensor]
    column: Mapping[str, tf.Tensor]
    shared: Mapping[str, tf.Tensor]

    @property
    def score(self) -> tf.Tensor:
        """The paper's μ."""
        return self.products + self.row["bias"] + self.column["bias"]


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The training defaults that suit a likelihood.

    Attributes:
        prior: the precision of the Gaussian prior on a vector's coordinates.
        prior_power: a key's precision is `prior` times its filled cells, relative to the median
            key's, to this power.
        prior_step: the factor between the priors that a table's validation trials try.
        epochs: for a large matrix. A small one, with few steps an epoch, gets more.
        context_weight: a word's vector is θ plus this times β.
        power: the default `--power`; `None` leaves the factors as they were trained.
        tied: on text, β is θ with some signs flipped, which halves the work.
        landmarks: on text, how many frequent words the spectral start uses; 0 starts at random.
        inertia: on text, Adagrad's sums start at this times a word's filled cells. Without it
            the first step would be as large as the rate, and undo much of the spectral start.
        noise: the standard deviation of the random start.
        information: about what a filled cell adds to a posterior's precision. A guess that is too
            low starts it too wide, and the first large gradients then slow Adagrad for good.
    """

    learning_rate: float
    prior: float
    epochs: int
    prior_power: float = 0.0
    prior_step: float = 2.0
    context_weight: float = 0.0
    power: float | None = None
    tied: bool = False
    landmarks: int = 1024
    inertia: float = 0.0
    noise: float = 0.01
    information: float = 0.25


class Likelihood(abc.ABC):
    """A model of a cell's value, given its row's and its column's vectors. It holds no state.

    Attributes:
        defaults: the `LikelihoodOptions` that it takes, with their defaults.
        terms: the numbers that it learns for each row and column, with their prior precisions.
            A term starts at 0, and is added to any constant of its name.
        has_empty_loss: whether empty cells count at all.
        largest_slope: the default `--clip`. A large one only keeps the first steps finite. A small
            one also stops a few ill-fitting cells from deciding a vector, as Huber's loss does.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    terms: ClassVar[Mapping[str, float]] = {}
    has_empty_loss: ClassVar[bool] = True
    largest_slope: float = 1e4

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = dict(settings)

    @classmethod
    def defaults_for(cls, counts: Counts) -> Mapping[str, Any]:
        """`defaults`, with any settings that follow from the data."""
        return cls.defaults

    @abc.abstractmethod
    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        """The defaults for these counts."""

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """Fixed `[keys]` numbers of the rows and the columns. By default θ·β is `PMI - log k`."""
        shift = self.settings.get("shift", 1.0)
        if shift <= 0:
            raise InputError("--shift 0 is for --model svd only. Use 1 for no shift.")
        sums = counts.marginals[0].sums, counts.marginals[1].sums
        rows, columns = log_expected(*sums, self.settings.get("smoothing", 1.0))
        offset = np.log(shift / counts.observed_share) / 2
        return {"bias": rows + offset}, {"bias": columns + offset}

    def extra_direction(self, counts: Counts) -> tuple[np.ndarray, np.ndarray] | None:
        """The `[keys]` starts of θ's and β's last coordinate, if θ·β holds more than the PMI."""
        shift, smoothing = (self.settings.get(name, 1.0) for name in ("shift", "smoothing"))
        if shift == smoothing == 1:
            return None
        sums = counts.marginals[0].sums, counts.marginals[1].sums
        gap = log_expected(*sums)[1] - log_expected(*sums, smoothing)[1] - np.log(shift)
        scale = max(np.mean(gap**2) ** 0.25, 1e-3)
        return np.full(counts.shape[0], scale), gap / scale

    def shared(self, counts: Counts) -> dict[str, float]:
        """The starting values of the numbers that it learns for the whole matrix."""
        return {}

    def parameters(self, shared: Mapping[str, Any]) -> dict[str, Any]:
        """What those numbers stand for, such as a scale for its logarithm."""
        return dict(shared)

    @abc.abstractmethod
    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        """Each filled cell's whole loss."""

    def empty_loss(self, cells: Cells) -> tf.Tensor:
        """Each empty cell's loss. It must be 0 and flat at a product of `HIDDEN`."""
        raise NotImplementedError


def log_expected(
    row_sums: np.ndarray, column_sums: np.ndarray, smoothing: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """A row's and a column's number, whose sum is the log count that independence would give."""
    rows, columns = (_positive(sums) for sums in (row_sums, column_sums))
    half, smoothed = np.log(rows.sum()) / 2, columns**smoothing
    return np.log(rows) - half, np.log(smoothed / smoothed.sum()) + half


def cap_log_rate(score: tf.Tensor) -> tf.Tensor:
    """`score`, held where its exponential would soon overflow. Its gradient stays 1."""
    return tf.grad_pass_through(lambda x: tf.minimum(x, _LARGEST_LOG_RATE))(score)


def _positive(sums: np.ndarray) -> np.ndarray:
    """A key without cells, as a hold-out can leave, counts as half the rarest one."""
    if not (sums > 0).any():
        raise InputError("No filled cell is left to train on. Lower --holdout, or give more data.")
    return np.where(sums > 0, sums, sums[sums > 0].min() / 2)
