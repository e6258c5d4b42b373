"""From a table of any size to the better of a network and the linear fit."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from tfp_lambert.backend import require_tensorflow
from tfp_lambert.estimation.design import Design
from tfp_lambert.estimation.observations import Observations
from tfp_lambert.estimation.options import FitOptions
from tfp_lambert.estimation.support import Support
from tfp_lambert.network.baselines import Gaussian, Linear, Terms
from tfp_lambert.network.features import Features
from tfp_lambert.network.likelihood import Likelihood, Scaling
from tfp_lambert.network.result import Candidate, NetworkResult, Score
from tfp_lambert.network.sampling import Rows, Sample, Table, shuffled_files
from tfp_lambert.network.trained import Network
from tfp_lambert.network.training import Trainer

_LEAST_ROWS = 30
_LEAST_FITTED = 12  # of the values that are neither censored nor at a point mass
_MOST_HELD_OUT = 10_000
_MOST_LINEAR_ROWS = 20_000
# One value is a spike if it has this share of the rows, and this many times the rows of any other.
_SPIKE_SHARE, _SPIKE_RATIO = 0.25, 5
# A model is not kept if its 90% intervals hold fewer values than this, and not by chance.
_LEAST_COVERAGE, _CHANCE = 0.8, 1e-4


def fit_network(
    table: Table,
    support: Any = "auto",
    link: str | None = None,
    progress: Callable[[str], Any] = lambda message: None,
) -> NetworkResult:
    """Fits a network, the linear fit and a Gaussian, and scores them on rows that none has used.

    Args:
        table: The data. It is read once, or twice if it is larger than the sample.
        support, link: As for `regress`.
        progress: Is told of each long step.

    Raises:
        ValueError: If the table cannot be fitted. The message names the cause.
    """
    require_tensorflow()
    sample = Sample.of(table)
    found = _find_support(sample, support, table)
    _check_no_spike(sample.rows, found)
    links = _links(found, link)
    held_out, training = split(sample, found)
    features = Features.of(table.columns, training.x)

    trainer = Trainer(features, Likelihood(found, bool(sample.rows.censored.any())), training)
    network = best_network(trainer, [Scaling.of(found, name, training) for name in links], progress)
    if sample.total > len(sample.rows.y):
        progress(f"Training on all {sample.total:,} rows, with the {network.link} link.")
        network = _train_on_all(trainer, network.scaling, table, sample, held_out)

    progress("Fitting the linear model.")
    linear_rows = training.take(slice(_MOST_LINEAR_ROWS))
    candidates: dict[str, Candidate] = {"network": network}
    notes = []
    try:
        candidates["linear"] = Linear.of(features, linear_rows, found, FitOptions(link=link))
    except ValueError as error:
        notes.append(f"There is no linear fit. {error}")
    candidates["gaussian"] = Gaussian.of(features, linear_rows, found)

    encoded = features.encode(held_out.x)
    limits = network.scaling.exceeded(held_out.y)
    scores = {
        name: Score.of(model, encoded, held_out, limits) for name, model in candidates.items()
    }
    scores = {name: score for name, score in scores.items() if not math.isnan(score.nll)}
    kept = choose(scores, held_out.weights)
    model = candidates[kept]
    if isinstance(model, Linear):
        model = _refitted(model, sample.rows, found)
    sizes = sample.total, len(held_out.y)
    return NetworkResult(kept, scores, *sizes, found, notes, table.target, features, model)


def best_network(
    trainer: Trainer, scalings: Sequence[Scaling], progress: Callable[[str], Any]
) -> Network:
    """Trains with each link, and takes the one that does best on rows that it has not seen."""
    networks = []
    for scaling in scalings:
        progress(f"Training with the {scaling.link.name} link.")
        networks.append(trainer.train(scaling))
    return min(networks, key=lambda network: np.nan_to_num(network.loss, nan=math.inf))


def choose(scores: dict[str, Score], weights: np.ndarray) -> str:
    """The likelier of "linear" and "network" whose intervals hold, on rows of these weights."""
    size = round(weights.sum() ** 2 / np.sum(weights**2))

    def holds(coverage: float) -> bool:
        is_low = coverage < _LEAST_COVERAGE  # under censoring it is NaN
        return not (is_low and special.bdtr(round(coverage * size), size, 0.9) < _CHANCE)

    fitted = [name for name in ("linear", "network") if name in scores]
    rivals = [name for name in fitted if holds(scores[name].coverage)]
    if not rivals:
        raise ValueError(
            "No model has intervals that hold on held-out rows. Look for many equal values, and "
            "for values that are far from all others."
        )
    return min(rivals, key=lambda name: scores[name].nll)


def _check_no_spike(rows: Rows, support: Support) -> None:
    """A density would shrink onto many equal values, win by its likelihood, and miss all others."""
    body = rows.y[~rows.censored & ~support.at_masses(rows.y).any(axis=0)]
    values, counts = np.unique(body, return_counts=True)
    if support.is_count or len(values) < 2:
        return
    second, most = np.sort(counts)[-2:]
    if most >= max(_SPIKE_SHARE * len(body), _SPIKE_RATIO * second):
        raise ValueError(
            f"{most / len(rows.y):.0%} of the values are exactly {values[counts.argmax()]:.12g}, "
            "and only a bound can be a point mass. Leave those rows out, and fit the others."
        )


def _find_support(sample: Sample, given: Any, table: Table) -> Support:
    if sample.total < _LEAST_ROWS:
        raise ValueError(
            f"Too few rows: a network needs at least {_LEAST_ROWS}, not {sample.total}. "
            "Fit without one."
        )
    rows = sample.with_extremes()
    observations = Observations.of(rows.y, given, rows.weights, rows.censored, table.target)
    if observations.has_guessed_ceiling:  # a line's residuals show whether it is real
        features = Features.of(table.columns, rows.x)
        encoded = features.encode(rows.x)
        with contextlib.suppress(ValueError):
            terms = Terms.of(features, encoded)(encoded).numpy()
            return Design.between(terms, observations).data.support
    return observations.support


def _links(support: Support, link: str | None) -> Sequence[str]:
    if link in (None, "auto"):
        return support.links
    if link not in support.links:
        raise ValueError(
            f"The link {link!r} does not suit values from {support.low:g} to {support.high:g}. "
            f"Choose among auto, {', '.join(support.links)}."
        )
    return [link]


def split(sample: Sample, support: Support) -> tuple[Rows, Rows]:
    """The held-out rows, and the rest. They are a tenth, or of a small table up to a quarter."""
    size = len(sample.rows.y)
    count = min(max(size // 10, min(size // 4, 200)), _MOST_HELD_OUT)
    held_out, training = sample.rows.take(slice(count)), sample.rows.take(slice(count, None))
    fitted = np.count_nonzero(~training.censored & ~support.at_masses(training.y).any(axis=0))
    if fitted < _LEAST_FITTED:
        raise ValueError(
            f"Only {fitted} training values are neither censored nor at a bound, and a network "
            f"needs {_LEAST_FITTED}."
        )
    return held_out, training


def _train_on_all(
    trainer: Trainer, scaling: Scaling, table: Table, sample: Sample, held_out: Rows
) -> Network:
    """Trains anew from shuffled files, each of which is about as large as the sample."""

    def records() -> Iterator[np.ndarray]:
        for rows in table:
            yield trainer.records(rows.take(rows.keys > held_out.keys[-1]), scaling)

    with table.scratch() as folder:
        files = math.ceil(sample.total / len(sample.rows.y))
        chunks = shuffled_files(records(), files, Path(folder))
        return trainer.train_on(chunks, sample.total - len(held_out.y), scaling)


def _refitted(linear: Linear, rows: Rows, support: Support) -> Linear:
    """The same family on the held-out rows too, unless that fails."""
    result, features = linear.result, linear.terms.features
    try:
        return Linear.of(
            features, rows, support, FitOptions(result.kind, base=result.base, link=result.link)
        )
    except ValueError:
        return linear
