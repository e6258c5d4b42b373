"""`fit` and `regress`: from data to a fitted distribution."""

import warnings
from typing import Any, TypeVar

from tfp_lambert.estimation.arguments import as_vector
from tfp_lambert.estimation.design import Design
from tfp_lambert.estimation.linear import RegressionResult
from tfp_lambert.estimation.observations import Observations, is_censored_data
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.predictors import finite
from tfp_lambert.estimation.result import ConvergenceWarning, FitResult, PoorFitWarning
from tfp_lambert.estimation.sample import Sample
from tfp_lambert.network.fitting import fit_network
from tfp_lambert.network.result import NetworkResult
from tfp_lambert.network.sampling import Table

_Result = TypeVar("_Result", bound=FitResult)


def fit(
    data: Any,
    kind: str = FitOptions.kind,
    method: str = FitOptions.method,
    base: str | None = FitOptions.base,
    *,
    df: float | None = FitOptions.df,
    max_iterations: int = FitOptions.max_iterations,
    support: Any = "auto",
    weights: Any = None,
    censored: Any = None,
    link: str | None = FitOptions.link,
) -> FitResult:
    """Fit a Lambert W distribution to a sample.

    Examples:
        >>> import numpy as np
        >>> from tfp_lambert import SkewLambertWNormal
        >>> data = SkewLambertWNormal(10.0, 2.0, 0.15).quantile(np.linspace(0.0005, 0.9995, 1000))
        >>> {name: round(value, 2) for name, value in fit(data).params.items()}
        {'loc': 10.0, 'scale': 2.0, 'skewness': 0.15}

    Args:
        data: At least 8 finite numbers, 3 of them distinct, in a list, array, tensor, pandas column
            or `scipy.stats.CensoredData`. At least 8 must be uncensored, and 8 off the point
            masses.
        kind: "auto" for the kind and base with the lowest AIC, or else "s" for skewness, "h" for
            heavy tails, or "hh" for a weight for each tail.
        method: "mle" for maximum likelihood, or "igmm" for Goerg's method of moments.
        base: "normal" or "student-t". By default "auto" tries both, and a kind takes the normal.
        df: Fixes a Student-t's degrees of freedom. By default they are fitted between 0.1 and
            1,000 by maximum likelihood. IGMM then raises them until the moments it matches exist.
        max_iterations: The limit for each run of an optimizer.
        support: `(low, high)`, with None for an open side. "auto" finds the bounds, such as 0 for
            data that are never negative. Either way, values that pile up at a bound are a point
            mass, and small whole numbers are counts. "none" assumes none of this.
        weights: One for each value. Whole numbers count repeats, and others are relative.
        censored: One for each value: 1 or True if it is right-censored, and so only a lower limit.
            IGMM takes neither this nor `weights`.
        link: The scale on which the family lies: "identity", "log", or "logit" between two bounds.
            "auto" takes another than the identity if its AIC is lower by 10. That is the default
            under the kind "auto", and any other kind takes the identity. With a log or logit link,
            the kind "auto" tries only the normal base.

    Returns:
        The estimates, their uncertainty and the fitted distribution.

    Raises:
        ValueError: If the sample is constant, tiny or not finite, or an option is unknown.

    Warns:
        ConvergenceWarning: If the fit did not converge. Its `converged` is then False.
        PoorFitWarning: If the fit does not describe the sample. Its `diagnosis` says why.
    """
    options = FitOptions(kind, method, base, df, max_iterations, link)
    sample = Sample.of(Observations.of(data, support, weights, censored))
    return _with_warnings(FitResult.of(sample, options))


def regress(
    x: Any,
    y: Any,
    kind: str = FitOptions.kind,
    base: str | None = FitOptions.base,
    *,
    df: float | None = FitOptions.df,
    max_iterations: int = FitOptions.max_iterations,
    support: Any = "auto",
    weights: Any = None,
    censored: Any = None,
    link: str | None = FitOptions.link,
    network: bool = False,
) -> RegressionResult | NetworkResult:
    """Fit `link(y) = intercept + x @ slopes + error`, with Lambert W errors.

    The errors' median is zero, so the line gives the median of `y`, and not its mean. Bounds cut
    each row's distribution, and the log-odds of a point mass have slopes of their own.

    Examples:
        >>> import numpy as np
        >>> dose, z = np.random.default_rng(0).normal(size=(2, 2000))
        >>> result = regress({"dose": dose}, 5 + 3 * dose + z * np.exp(0.2 * z))
        >>> {name: round(value, 1) for name, value in result.params.items()}
        {'intercept': 5.0, 'dose': 3.0, 'scale': 1.0, 'skewness': 0.2}

    Args:
        x: The predictors: `[rows]`, `[rows, predictors]`, a data frame or a dict of columns.
            Text and pandas categories get a slope for each category but the first.
        y: `[rows]` finite numbers.
        kind: The errors' family, as for `fit`.
        base: The errors' base distribution, as for `fit`.
        df: Fixes a Student-t's degrees of freedom.
        max_iterations: The limit for each run of an optimizer.
        support: The bounds of `y`, as for `fit`.
        weights: One for each row, as for `fit`.
        censored: One for each row: 1 or True if its `y` is only a lower limit.
        link: The link function of `y`, as for `fit`.
        network: Whether to train a Keras network for each row's whole distribution, and keep the
            better of it and the line on held-out rows. `x` may then have gaps, dates, identifiers
            and many categories. The network has one family, so it takes no `kind`, `base` or `df`.

    Returns:
        A `RegressionResult`, or with `network` a `NetworkResult`.

    Raises:
        ValueError: If a value is missing, or a predictor is constant or follows from others.

    Warns:
        ConvergenceWarning: If the fit did not converge.
        PoorFitWarning: If the fit does not describe the data.
    """
    options = FitOptions(kind, "mle", base, df, max_iterations, link)
    _check_target(x, y)
    if network:
        if options != FitOptions(link=link):
            raise ValueError(
                "A network chooses its own family. Leave out `kind`, `base`, `df` and "
                "`max_iterations`."
            )
        return fit_network(Table.of(x, y, weights, censored), support, link)
    design = Design.between(x, Observations.of(y, support, weights, censored))
    return _with_warnings(RegressionResult.of(design, options))


def _check_target(x: Any, y: Any) -> None:
    if is_censored_data(y):
        raise ValueError(
            "A CensoredData keeps no order, so it cannot be matched to the rows of `x`. "
            "Pass the values, and mark lower limits with `censored`."
        )
    finite(as_vector(y, "`y`"), "`y`")
    if hasattr(x, "iloc") and hasattr(y, "iloc") and not x.index.equals(y.index):
        raise ValueError("`x` and `y` have different indexes. Align them, or pass arrays.")


def _with_warnings(result: _Result) -> _Result:
    if result.diagnosis:
        warnings.warn(result.diagnosis, ConvergenceWarning if result.failure else PoorFitWarning, 3)
    return result
