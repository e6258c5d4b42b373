"""What a likelihood is: a loss on filled cells, a loss on empty ones, and numbers of its own."""

import abc
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model.likelihoods.statistics import log_expected
from trainer.model.likelihoods.training_defaults import Rule
from trainer.model.range import Range
from trainer.model.scorer import Cells, Constants, Numbers, Parametrized

HIDDEN = -1e4
"""The product that stands in for a cell that must cost nothing as an empty one."""


class Likelihood(Parametrized, abc.ABC):
    """A model of a cell's value, given its score. It holds no state.

    Its module does not import TensorFlow: losses use `trainer.model.ops`, and distributions
    `trainer.model.distributions`.

    Attributes:
        recipes: the kinds of data that it fits, each with the rule for its training defaults.
        defaults: the `LikelihoodOptions` that it takes, with their defaults.
        has_empty_loss: whether empty cells count at all.
        takes_steps: false if its start is its optimum.
    """

    recipes: ClassVar[Mapping[Kind, Rule]]
    defaults: ClassVar[Mapping[str, Any]] = {}
    has_empty_loss = True
    takes_steps = True

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = dict(settings)

    @classmethod
    def check(cls, config: Config) -> None:
        """Refuse values of its options that do not go together, or with those of the counting."""
        if config.likelihood.shift == 0:
            raise InputError("--shift 0 is for --model svd only. Use 1 for no shift.")

    @classmethod
    def settings_for(cls, counts: Counts, given: Mapping[str, Any]) -> dict[str, Any]:
        """The `given` options, the other defaults, and any settings that follow from the data."""
        return {**cls.defaults, **given}

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """There is always a `bias`. By default it makes θ·β the `PMI - log k`."""
        shift = self.settings.get("shift", 1.0)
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

    def parameters(self, shared: Numbers) -> dict[str, Any]:
        """What its shared numbers stand for, such as a scale for its logarithm."""
        return dict(shared)

    @abc.abstractmethod
    def filled_loss(self, cells: Cells, values: Any) -> Any:
        """Each filled cell's whole loss."""

    def empty_loss(self, cells: Cells) -> Any:
        """Each empty cell's loss. It must be 0 and flat at a product of `HIDDEN`."""
        raise NotImplementedError


class Probabilistic(Likelihood):
    """A likelihood that gives each cell a distribution, and so can predict and fold in.

    Attributes:
        calibrated: the shared numbers that are corrected on validation cells. None of them may
            touch the score or an empty cell.
        curved: those that are then corrected by the `size` of the prediction; by default the same.
        range: the scale that its values lie on, if they are bounded.
    """

    calibrated: ClassVar[tuple[str, ...]] = ()
    curved: ClassVar[tuple[str, ...] | None] = None

    @property
    def range(self) -> Range | None:
        return None

    def size(self, cells: Cells) -> Any:
        """A number that grows with the value that a filled cell is expected to have."""
        return cells.mu

    @property
    def is_measured(self) -> bool:
        """Whether calibration may put measured quantiles in place of its counts' shape."""
        return False

    @property
    def is_whole(self) -> bool:
        """Whether those are of whole counts."""
        return bool(self.settings.get("discrete") or self.settings.get("whole"))

    def trend(self, sizes: np.ndarray) -> np.ndarray:
        """The log count from which they are measured."""
        return sizes

    @abc.abstractmethod
    def distribution(self, cells: Cells) -> Any:
        """A TFP distribution with quantiles, or for cells of arrays its twin, if it has one.

        `distributions.like` gives either. Without a twin, queries wait for TensorFlow.
        """

    def filled_distribution(self, cells: Cells) -> Any:
        """The TFP distribution behind the value of each filled cell. `cells` must hold tensors.

        For the Lambert models it is a `TransformedDistribution` of
        `Chain([Shift, Scale, LambertWSkew])`: that of `log C | C > 0` for counts, of the value for
        real values, and of the draw before it is clipped and rounded for bounded ones. A Poisson
        or a negative binomial has no such part, and gives its whole `distribution`.
        """
        return self.distribution(cells)

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        return -self.distribution(cells).log_prob(values)

    def relaxations(self, shared: Numbers) -> list[Numbers]:
        """The shared numbers under which a new row is fitted, in turn. The last are true."""
        return [shared]
