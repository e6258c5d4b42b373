"""What a likelihood is: a loss on filled cells, a loss on empty ones, and shared parameters."""

import abc
from collections.abc import Mapping
from typing import Any, ClassVar

import msgspec
import numpy as np

from trainer.config import Config
from trainer.config.training import LikelihoodOptions
from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model.likelihoods.settings import PmiSettings, Settings
from trainer.model.likelihoods.statistics import log_expected
from trainer.model.likelihoods.training_defaults import Rule, TrainingDefaults
from trainer.model.range import Range
from trainer.model.scorer import Cells, Constants, NamedParameters, Parametrized

HIDDEN = -1e4
"""The product that stands in for a cell that must cost nothing as an empty one."""


class Likelihood(Parametrized, abc.ABC):
    """A model of a cell's value, given its score. It holds no state.

    Its module does not import TensorFlow: losses use `trainer.model.ops`, and distributions
    `trainer.model.distributions`.

    Args:
        stored: its settings by name, as `Settings.to_dict` gives them and a manifest stores them.
            One that is missing or `None` gets its default, and other names are ignored.

    Attributes:
        default_rules: the kinds of data that it fits, each with the rule for its training defaults.
        settings_type: the class of `settings`. It says which options the likelihood takes.
        has_empty_loss: whether empty cells count at all.
        takes_steps: false if its start is its optimum.
    """

    default_rules: ClassVar[Mapping[Kind, Rule]]
    settings_type: ClassVar[type[Settings]] = Settings
    has_empty_loss = True
    takes_steps = True

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.settings = msgspec.convert(_without_none(stored), self.settings_type, strict=False)

    @classmethod
    def option_names(cls) -> set[str]:
        """The fields of `LikelihoodOptions` that it takes."""
        return set(cls.settings_type.__struct_fields__) & set(LikelihoodOptions.__struct_fields__)

    @classmethod
    def check(cls, config: Config) -> None:
        """Refuse values of its options that do not go together, or with those of the counting."""
        if config.likelihood.shift == 0:
            raise InputError("--shift 0 is for --model svd only. Use 1 for no shift.")

    @classmethod
    def settings_for(cls, counts: Counts, options: LikelihoodOptions) -> Settings:
        """Its settings: the options that are set, and otherwise `default_settings`."""
        defaults = cls.default_settings(counts, options)
        return msgspec.structs.replace(defaults, **_without_none(msgspec.structs.asdict(options)))

    @classmethod
    def default_settings(cls, counts: Counts, options: LikelihoodOptions) -> Settings:
        """The defaults of its options, and any settings that follow from the data."""
        return cls.settings_type()

    @classmethod
    def training_defaults(cls, counts: Counts, dim: int, preset: str) -> TrainingDefaults:
        """The learning rate, the prior and so on that suit it on these counts."""
        return cls.default_rules[counts.kind](counts, dim, preset)

    @property
    def pmi(self) -> PmiSettings:
        """Its shift and its smoothing, which are both 1 if it has no such options."""
        return self.settings if isinstance(self.settings, PmiSettings) else PmiSettings()

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        """There is always a `bias`. By default it makes θ·β the `PMI - log k`."""
        row_sums, column_sums = (side.sums for side in counts.marginals)
        rows, columns = log_expected(row_sums, column_sums, self.pmi.smoothing)
        offset = np.log(self.pmi.shift / counts.observed_share) / 2
        return {"bias": rows + offset}, {"bias": columns + offset}

    def extra_direction(self, counts: Counts) -> tuple[np.ndarray, np.ndarray] | None:
        """The `[keys]` starts of θ's and β's last coordinate, if θ·β holds more than the PMI."""
        if self.pmi.shift == 1 and self.pmi.smoothing == 1:
            return None
        row_sums, column_sums = (side.sums for side in counts.marginals)
        _, plain = log_expected(row_sums, column_sums)
        _, smoothed = log_expected(row_sums, column_sums, self.pmi.smoothing)
        gap = plain - smoothed - np.log(self.pmi.shift)
        # The two coordinates get the same root mean square.
        scale = max(np.mean(gap**2) ** 0.25, 1e-3)
        return np.full(counts.shape[0], scale), gap / scale

    def parameters(self, shared: NamedParameters) -> dict[str, Any]:
        """What its shared parameters stand for, such as a scale for its logarithm."""
        return dict(shared)

    @abc.abstractmethod
    def filled_loss(self, cells: Cells, values: Any) -> Any:
        """Each filled cell's whole loss. `values` has the shape of `cells.products`."""

    def empty_loss(self, cells: Cells) -> Any:
        """Each empty cell's loss. It must be 0 and flat at a product of `HIDDEN`."""
        raise NotImplementedError


class Probabilistic(Likelihood):
    """A likelihood that gives each cell a distribution, and so can predict and fold in.

    Attributes:
        calibrated: the shared parameters that are corrected on validation cells. None of them may
            touch the score or an empty cell.
        curved: those that are then corrected by the `size` of the prediction, and by the cells of
            its keys; by default the same.
        locating: those of either kind that are part of the prediction, and not of its errors.
    """

    calibrated: ClassVar[tuple[str, ...]] = ()
    curved: ClassVar[tuple[str, ...] | None] = None
    locating: ClassVar[tuple[str, ...]] = ()

    @property
    def range(self) -> Range | None:
        """The scale that its values lie on, if they are bounded."""
        return None

    @property
    def has_mean(self) -> bool:
        """Whether every cell is sure to have a mean, which predictions then include."""
        return False

    def rules_out(self, values: np.ndarray) -> np.ndarray:
        """Whether each value is of a kind that its data lacked, and so has no probability."""
        return np.zeros(values.shape, bool)

    @property
    def is_discrete(self) -> bool:
        """Whether it was trained with `--discrete`, and so refuses a fractional count."""
        return False

    @property
    def is_measured(self) -> bool:
        """Whether calibration may put measured quantiles in place of its counts' shape."""
        return False

    @property
    def is_whole(self) -> bool:
        """Whether measured quantiles are those of whole counts."""
        return self.is_discrete

    def size(self, cells: Cells) -> Any:
        """A statistic that grows with the value that a filled cell is expected to have."""
        return cells.mu

    def trend(self, sizes: np.ndarray) -> np.ndarray:
        """The log count from which quantiles are measured, for cells of these sizes."""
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
        real values, and of the draw before it is clipped and rounded for bounded ones. The log
        link puts `Exp` in front. A Poisson or a negative binomial has no such part, and gives its
        whole `distribution`.
        """
        return self.distribution(cells)

    def filled_loss(self, cells: Cells, values: Any) -> Any:
        """The negative log-probability of each value."""
        return -self.distribution(cells).log_prob(values)

    def relaxations(self, shared: NamedParameters) -> list[NamedParameters]:
        """The shared parameters under which a new row is fitted, in turn. The last are true."""
        return [shared]


def _without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
