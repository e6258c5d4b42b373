"""Scores `fit` on held-out values of real columns, beside SciPy's families and Kaplan and Meier.

    python -m benchmarks.distributions.columns DATA/skewed [--only rain pbc]

The folder holds `columns/*.csv`, each with a column `y`, and tables of `days` and `alive`.
Each column is fitted on its even rows and scored on the odd ones, and the other way round.

Every peer gets the support that `fit` found: the same point masses, the same cut at the bounds, and
the probability of `y ± 1/2` for a count. It is fitted by that same likelihood, starting from
SciPy's own fit. A family of positive values is tried from the lower bound and with a free location,
and keeps the one with the better score on the held-out values.

The last table takes our gain apart: a normal, then that with each assumption added, then the shape.
"""

import argparse
import dataclasses
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, special, stats

from tfp_lambert import FitResult, fit
from trainer.reading.tables.numbers import ObservationReader

PEERS = (
    *("johnsonsu", "jf_skew_t", "t", "skewnorm", "genextreme", "lognorm"),
    *("gamma", "weibull_min", "fisk", "burr12", "genpareto", "invgauss"),
)
SURVIVAL = ("pbc", "gbsg")
LEVELS = np.array([1e-4, 0.01, 0.99, 1.0 - 1e-4])


@dataclasses.dataclass(frozen=True)
class Peer:
    """A SciPy family on a fit's support, written apart from the code under test."""

    family: Any
    support: Any

    def in_body(self, y: np.ndarray) -> np.ndarray:
        return ~self.support.at_masses(y).any(axis=0)

    def log_body(self, y: np.ndarray, parameters: Any) -> np.ndarray:
        """Of values at no point mass."""
        start, end = self.family.sf(self.support.edges, *parameters)
        if not start - end > 1e-6:
            return np.full(len(y), -np.inf)
        if self.support.is_count:
            below = np.diff(self.family.cdf([y - 0.5, y + 0.5], *parameters), axis=0)[0]
            above = np.diff(self.family.sf([y + 0.5, y - 0.5], *parameters), axis=0)[0]
            return np.log(np.maximum(below, above) / (start - end))
        return self.family.logpdf(y, *parameters) - np.log(start - end)

    def fits(self, y: np.ndarray) -> list[np.ndarray]:
        """Parameters with a free location and, for a positive family, with it at the bound."""
        edge = self.support.edges[0]
        first = np.array(self.family.fit(y))
        starts = [(first, np.ones(len(first), bool))]
        if self.family.a == 0.0 and math.isfinite(edge):
            held = np.array(self.family.fit(y, floc=edge))
            starts.append((held, np.arange(len(first)) != len(first) - 2))
        return [self.polish(y, start, is_free) for start, is_free in starts]

    def polish(self, y: np.ndarray, start: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        values, counts = np.unique(y, return_counts=True)
        units = np.r_[np.maximum(abs(start[:-2]), 0.1), start[-1], start[-1]]

        def at(point: np.ndarray) -> np.ndarray:
            parameters = start.copy()
            parameters[is_free] += units[is_free] * point
            return parameters

        def loss(point: np.ndarray) -> float:
            return np.nan_to_num(-counts @ self.log_body(values, at(point)), nan=np.inf)

        simplex = np.vstack([np.zeros(is_free.sum()), 0.2 * np.eye(is_free.sum())])
        options = {"initial_simplex": simplex, "xatol": 0.01, "fatol": 0.01, "maxfev": 600}
        return at(optimize.minimize(loss, simplex[0], method="Nelder-Mead", options=options).x)

    def score(self, train: np.ndarray, test: np.ndarray) -> float:
        masses = self.support.at_masses(train).mean(axis=1)
        shared = special.xlogy(self.support.at_masses(test).sum(axis=1), masses).sum()
        body = test[self.in_body(test)]
        shared += len(body) * np.log1p(-masses.sum())
        totals = [self.log_body(body, one).sum() for one in self.fits(train[self.in_body(train)])]
        # A density that is infinite at a held-out value is no fit.
        return (shared + max(filter(np.isfinite, totals), default=-np.inf)) / len(test)


def held_out(result: FitResult, test: np.ndarray) -> float:
    return float(result.to_scipy().logpdf(test).mean())


def is_possible(result: FitResult, y: np.ndarray, name: str) -> bool:
    """Whether far quantiles and their intervals keep to what the column can be."""
    ends = np.array(result.quantile(LEVELS))
    lowest, highest = 0.0 if y.min() >= 0.0 else -np.inf, 100.0 if "pct" in name else np.inf
    return bool(np.all((ends >= lowest) & (ends <= highest)))


def score_half(
    name: str, train: np.ndarray, test: np.ndarray, peers: list[str]
) -> dict[str, float]:
    result = fit(train)
    whole_line = type(result.support)()
    bounds_alone = dataclasses.replace(result.support, has_low_mass=False, has_high_mass=False)
    return {
        "converged": result.converged,
        "possible": is_possible(result, train, name),
        "ours": held_out(result, test),
        **{peer: Peer(getattr(stats, peer), result.support).score(train, test) for peer in peers},
        "normal": Peer(stats.norm, whole_line).score(train, test),
        "+ bounds": Peer(stats.norm, bounds_alone).score(train, test),
        "+ masses": Peer(stats.norm, result.support).score(train, test),
        "+ shape": held_out(
            fit(train, link="identity") if result.link != "identity" else result, test
        ),
    }


def print_scores(title: str, scores: dict[str, dict[str, float]], columns: list[str]) -> None:
    print(f"{title:18}", *(f"{column:>11}" for column in columns))
    table = np.array([[row[column] for column in columns] for row in scores.values()])
    for name, row in [*zip(scores, table, strict=True), ("mean", table.mean(axis=0))]:
        print(f"{name:18}", *(f"{value:#11.5g}" for value in row))
    print()


def compare_columns(paths: list[Path], peers: list[str]) -> None:
    scores = {}
    for path in paths:
        y = ObservationReader(path, "y").by_group()[None].values
        halves = [score_half(path.stem, y[at::2], y[1 - at :: 2], peers) for at in (0, 1)]
        row = {key: 0.5 * (halves[0][key] + halves[1][key]) for key in halves[0]}
        scores[path.stem] = row | {"best peer": max(row[peer] for peer in peers)}
    print_scores("Held-out", scores, ["converged", "possible", "ours", "best peer", *peers])
    print_scores("Parts", scores, ["normal", "+ bounds", "+ masses", "+ shape", "ours"])


def compare_medians(path: Path) -> None:
    rows = ObservationReader(path, "days", censored="alive").by_group()[None]
    curve = stats.ecdf(stats.CensoredData.right_censored(rows.values, rows.censored)).sf
    theirs = curve.quantiles[np.argmax(curve.probabilities <= 0.5)]
    ours, lower, upper = fit(rows.values, censored=rows.censored).quantile(0.5)
    print(
        f"{path.stem:6} median {ours:,.0f} ({lower:,.0f} to {upper:,.0f}), "
        f"Kaplan-Meier {theirs:,.0f}, off by {abs(ours / theirs - 1):.1%}, "
        f"without censoring {fit(rows.values).quantile(0.5).estimate:,.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these columns and tables")
    parser.add_argument("--peers", nargs="+", default=list(PEERS), help="names in scipy.stats")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("columns/[a-z]*.csv"))
    paths = [path for path in paths if path.stem in (arguments.only or [path.stem])]
    with warnings.catch_warnings(action="ignore"):
        if paths:
            compare_columns(paths, arguments.peers)
        for name in SURVIVAL:
            if name in (arguments.only or SURVIVAL):
                compare_medians(arguments.folder / f"{name}.csv")


if __name__ == "__main__":
    main()
