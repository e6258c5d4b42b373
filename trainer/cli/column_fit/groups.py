"""Fits each group of a column, beside a normal distribution."""

import dataclasses
import functools
import logging
import re
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from trainer.cli.column_fit.observed import Observed
from trainer.errors import InputError

if TYPE_CHECKING:
    from trainer.reading.tables.numbers import Observations

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class GroupFit:
    """One group's complete rows, and their fit or the reason that there is none.

    Attributes:
        group: its value in the column of `--by`, or `None` without that flag.
        missing: how many incomplete rows were left out.
        result: what `tfp_lambert.fit` returned or, with predictors, `tfp_lambert.regress`.
        symmetry: the `statistic` and `p_value` of the test of symmetry, unless `--kind` is h.
        problem: why there is no fit that converged.
        warning: why a fit that converged is poor.
    """

    group: str | None
    rows: "Observations"
    missing: int
    result: Any = None
    symmetry: dict[str, float] | None = None
    problem: str | None = None
    warning: str | None = None

    @property
    def values(self) -> np.ndarray:
        """The `[rows]` numbers that were fitted."""
        return self.rows.values

    @functools.cached_property
    def observed(self) -> Observed:
        """The distribution of the values themselves."""
        return Observed.of(self.values, self.rows.weights, self.rows.censored)


def fit_groups(
    samples: Mapping[str | None, "Observations"], column: str, support: Any, **options: Any
) -> list[GroupFit]:
    """Fits each group without its incomplete rows. One that fails does not stop the others.

    Args:
        samples: the rows of each group, as `ObservationReader.by_group` gives them.
        column: the name of the values.
        support, **options: keywords of `tfp_lambert.fit` or, with predictors, of `regress`.
    """
    import tfp_lambert
    from tfp_lambert.estimation.options import FitOptions

    try:
        asked_kind = FitOptions(**options).kind
    except ValueError as error:
        raise InputError(str(error)) from None
    options["support"] = _shared_bounds(samples, column) if support == "auto" else support
    with warnings.catch_warnings():
        for category in (tfp_lambert.ConvergenceWarning, tfp_lambert.PoorFitWarning):
            warnings.simplefilter("ignore", category)  # kept in `problem` and `warning`
        fits = [_fit_group(group, sample, options, asked_kind) for group, sample in samples.items()]
    missing = sum(fit.missing for fit in fits)
    if missing:
        has_others = fits[0].rows.predictors or fits[0].rows.weights is not None
        what = "incomplete row" if has_others else "missing value"
        logger.warning("Left out %s %s%s.", missing, what, "" if missing == 1 else "s")
    return fits


def _shared_bounds(samples: Mapping[str | None, "Observations"], column: str) -> Any:
    """The bounds of the whole column: a percentage is one also in a group that stays low."""
    from tfp_lambert.estimation.observations import Observations

    groups = [sample.complete() for sample in samples.values()]

    def joined(parts: list[Any]) -> np.ndarray | None:
        return None if parts[0] is None else np.concatenate(parts)

    values = joined([rows.values for rows in groups])
    weights = joined([rows.weights for rows in groups])
    censored = joined([rows.censored for rows in groups])
    try:
        whole = Observations.of(values, "auto", weights, censored, name=column)
    except ValueError:
        return "auto"  # each group's own fit names the cause
    if whole.has_guessed_ceiling and groups[0].predictors:
        return "auto"  # `regress` checks that guess against its residuals
    return whole.support.low, whole.support.high


def _fit_group(
    group: str | None, sample: "Observations", options: dict[str, Any], asked_kind: str
) -> GroupFit:
    import pyarrow as pa

    import tfp_lambert

    rows = sample.complete()
    missing = len(sample.values) - len(rows.values)
    options = options | {"weights": rows.weights, "censored": rows.censored}
    result: Any
    try:
        if rows.predictors:
            # The reader has found which are categories. Some of their labels may be numbers.
            x = {
                name: pa.array(cells).dictionary_encode() if cells.dtype == object else cells
                for name, cells in rows.predictors.items()
            }
            result = tfp_lambert.regress(x, rows.values, **options)
        else:
            result = tfp_lambert.fit(rows.values, **options)
    except ValueError as error:
        return GroupFit(group, rows, missing, problem=_with_flags(str(error)))
    message = result.diagnosis and _with_flags(result.diagnosis)
    if not result.converged:
        return GroupFit(group, rows, missing, result, problem=message)
    symmetry = None if asked_kind == "h" else result.symmetry_test()._asdict()
    return GroupFit(group, rows, missing, result, symmetry, warning=message)


def _with_flags(message: str) -> str:
    """Python's `kind="h", base="normal"` as `--kind h --base normal`."""
    message = re.sub(r',? (kind|base|method|link|support)="([\w-]+)"', r" --\1 \2", message)
    return message.replace("network=True", "--network")
