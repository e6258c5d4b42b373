"""Names a fit's estimates, and puts them in the data's units."""

import dataclasses

import numpy as np
from scipy import linalg, special

from tfp_lambert.estimation.design import Design
from tfp_lambert.estimation.likelihood import Estimate
from tfp_lambert.estimation.masses import PointMasses
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.sample import Sample

_MASSES = ("low_mass", "high_mass")
_LOG_ODDS = ("low_log_odds", "high_log_odds")
_RESERVED = ("intercept", "scale", "skewness", "tailweight", "right_tailweight", "df")
# The standard errors of these grow in proportion to the estimate plus this offset, so an interval
# that is symmetric about the estimate would miss too often on the high side.
_LOG_OFFSETS = {"scale": 0.0, "df": 0.0, "tailweight": 0.2, "right_tailweight": 0.2}


@dataclasses.dataclass(frozen=True)
class Parameters:
    """`p` named estimates. Times `units`, whose squares may overflow, they are in the data's."""

    names: tuple[str, ...]
    values: np.ndarray
    covariance: np.ndarray
    units: np.ndarray

    def __add__(self, other: "Parameters") -> "Parameters":
        """Both, as independent estimates."""
        return Parameters(
            self.names + other.names,
            np.r_[self.values, other.values],
            linalg.block_diag(self.covariance, other.covariance),
            np.r_[self.units, other.units],
        )

    @property
    def estimates(self) -> dict[str, float]:
        return dict(zip(self.names, (self.values * self.units).tolist(), strict=True))

    @property
    def standard_errors(self) -> dict[str, float]:
        errors = np.sqrt(np.diag(self.covariance)) * self.units
        return dict(zip(self.names, errors.tolist(), strict=True))

    @property
    def scaled_covariance(self) -> np.ndarray:
        return self.covariance * np.outer(self.units, self.units)


def of_column(estimate: Estimate, sample: Sample, options: FitOptions) -> Parameters:
    """The family's parameters, and then the point masses."""
    theta = estimate.theta.copy()
    theta[0] += sample.center / sample.spread
    units = np.where(np.arange(len(theta)) < 2, sample.spread, 1.0)
    family = Parameters(options.likelihood.names, theta, estimate.covariance, units)
    return _with_held_df(family, options) + _constant_masses(sample.masses)


def of_regression(estimate: Estimate, design: Design, options: FitOptions) -> Parameters:
    """The intercept and slopes, the errors' parameters, and then the point masses."""
    theta, slopes, whiten = estimate.theta.copy(), design.likelihood(options).slopes, design.whiten
    theta[slopes] += design.first_slopes
    theta[0] += design.center / design.spread
    order = np.r_[0, slopes.start : len(theta), 1 : slopes.start]
    theta, covariance = theta[order], estimate.covariance[np.ix_(order, order)]

    turn = whiten.to_own_units
    count = turn.shape[1]
    theta = np.r_[turn @ theta[:count], theta[count:]]
    # Block by block, as the NaNs of a `df` at its limit must not spread.
    covariance = np.vstack([turn @ covariance[:count], covariance[count:]])
    covariance = np.hstack([covariance[:, :count] @ turn.T, covariance[:, count:]])
    unknown = 1 + np.flatnonzero(whiten.is_left_out)
    covariance[unknown, unknown] = np.nan
    units = np.ones(len(theta))
    units[: len(turn) + 1] = design.spread / np.r_[1.0, whiten.units, 1.0]

    slope_names = _slope_names(design)
    names = ("intercept", *slope_names, *options.likelihood.names[1:])
    line = _with_held_df(Parameters(names, theta, covariance, units), options)
    if design.masses.has_slopes:
        return line + _varying_masses(design, slope_names)
    return line + _constant_masses(design.masses)


def is_coefficient(name: str) -> bool:
    """Whether a regression's parameter is an intercept or a slope, for which zero means none."""
    return name not in (*_RESERVED[1:], *_MASSES)


@np.errstate(all="ignore")
def wald_interval(name: str, value: float, reach: float) -> tuple[float, float]:
    """`value ± reach`, on a scale where the standard error is about constant."""
    ends = np.array([-reach, reach])
    if name in _MASSES:
        ends = special.expit(special.logit(value) + ends / (value * (1.0 - value)))
    elif name in _LOG_OFFSETS:
        moved = value + _LOG_OFFSETS[name]
        ends = np.maximum(moved * np.exp(ends / moved) - _LOG_OFFSETS[name], 0.0)
    else:
        ends += value
    return float(ends[0]), float(ends[1])


def _with_held_df(parameters: Parameters, options: FitOptions) -> Parameters:
    if options.df is None:
        return parameters
    covariance = np.pad(parameters.covariance, (0, 1), constant_values=np.nan)
    values, units = np.append(parameters.values, options.df), np.append(parameters.units, 1.0)
    return Parameters((*parameters.names, "df"), values, covariance, units)


def _slope_names(design: Design) -> list[str]:
    names: list[str] = []
    for name in design.predictors.names:
        while name in (*_RESERVED, *_MASSES, *_LOG_ODDS, *names):
            name += "_"
        names.append(name)
    return names


def _constant_masses(masses: PointMasses) -> Parameters:
    odds = np.exp(masses.coefficients[:, 0])
    probabilities = odds / (1.0 + odds.sum())
    jacobian = np.diag(probabilities) - np.outer(probabilities, probabilities)
    names = tuple(_MASSES[side] for side in masses.sides)
    covariance = jacobian @ masses.covariance @ jacobian
    return Parameters(names, probabilities, covariance, np.ones(len(names)))


def _varying_masses(design: Design, slope_names: list[str]) -> Parameters:
    masses, whiten = design.masses, design.whiten_all
    suffixes = ["", *(f":{name}" for name in slope_names)]
    names = tuple(_LOG_ODDS[side] + suffix for side in masses.sides for suffix in suffixes)
    turn = np.kron(np.eye(len(masses.sides)), whiten.to_own_units)
    units = np.tile(1.0 / np.r_[1.0, whiten.units], len(masses.sides))
    covariance = turn @ masses.covariance @ turn.T
    return Parameters(names, turn @ masses.coefficients.ravel(), covariance, units)
