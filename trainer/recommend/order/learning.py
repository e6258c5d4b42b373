"""Learns to rank the next event: the transitions, what may repeat, and the signals' weights.

The weights are fitted to the last events of some rows, with transitions that have not seen those.
"""

import dataclasses
import math

import numpy as np

from trainer.recommend.order.demand import Demand
from trainer.recommend.order.grids import Grid, Grids
from trainer.recommend.order.sequences import Sequences
from trainer.recommend.order.signals import MATCH, SAME, SIGNALS
from trainer.recommend.order.softmax import Choices, regress
from trainer.recommend.order.stored import Transitions
from trainer.recommend.order.transitions import find_transitions
from trainer.recommend.signals.blend import NextBlend
from trainer.recommend.signals.links import Matrix

# Where the weights start, and stay if there are few events: about the mean of Beauty's and the
# shop's. Any other signal starts at 0.
_PRIOR = {
    MATCH: 2.0,
    "popularity": 0.4,
    "season": 0.2,
    "trend": 0.2,
    "next": 0.5,
    "chain": 0.2,
    "soon_after": 1.0,
    "later": 0.2,
    "taste": 0.3,
    "kinship": 0.3,
    "new_kinship": 1.0,
}
_PRECISION = 2.0
# The weights of a first-order Markov chain, and of one that discounts steps to best sellers; the
# shares of them that are tried in the blend; and the fewest events that can call it a draw.
_CHAINS = {"chain": 1.0, "popularity": 1.0}, {"chain": 1.0, "popularity": 0.6}
_CHAIN_SHARES = (0, 0.25, 0.5, 0.75, 0.9, 0.97)
_FEWEST_JUDGED = 300
# Repeats are ruled out if at most this share of the events are any, which allows for a few slips.
_STRAY_REPEATS = 0.001

# This share of a row's events is held out, in random rows, up to the same share of all events.
_HELD_SHARE = 0.1
_MOST_CASES = 4000
# An event's candidates are its best columns by the prior, and some random ones for all the rest.
_BEST = 60
_RANDOM = 20
# The rest count this much, as no list shows them. Beauty's validation items favoured 1, and the
# shop's 0.1.
_FAR = 0.3
# Until their weights are known, a visitor's own recent columns are among the best.
_OWN_FIRST = {"lately": 3.0}
# Of a larger catalogue, a random part is enough: a softmax has the same weights on any such part.
_LARGEST_POOL = 2**15
# The events that continue a visit weigh at least as much as so many that open one.
_FEWEST_CONTINUING = 200
# A column without events may be new or dead. Its rate is lowered by at most this factor.
_LEAST_UNSOLD_RATIO = 1 / 8


@dataclasses.dataclass(frozen=True)
class Material:
    """What is learned from.

    Attributes:
        width: the number of columns.
        has_sessions, kinship: see `find_transitions`.
    """

    sequences: Sequences
    width: int
    has_sessions: bool = False
    kinship: Matrix | None = None

    def only(self, is_kept: np.ndarray) -> "Material":
        """With the events that a mask keeps."""
        return dataclasses.replace(self, sequences=self.sequences.only(is_kept))

    def transitions(self) -> Transitions:
        """Those of its sequences, with the demand at their end."""
        found = find_transitions(self.sequences, self.width, self.has_sessions, self.kinship)
        levels = found.levels | Demand(self.sequences, self.width).now()
        return dataclasses.replace(found, levels=levels)

    def rankable(self) -> np.ndarray:
        """The positions of the columns that have events or, by their features, kin that have."""
        is_known = np.bincount(self.sequences.columns, minlength=self.width) > 0
        if self.kinship is not None:
            is_known |= is_known @ self.kinship > 0
        return np.flatnonzero(is_known)


def find_blend(material: Material) -> NextBlend:
    """What may repeat, and the weights for each kind of visitor."""
    sequences = material.sequences
    blend = NextBlend(
        repeats=bool(sequences.is_repeat(sequences.rows).mean() > _STRAY_REPEATS),
        repeats_in_visit=bool(sequences.is_repeat(sequences.visits).mean() > _STRAY_REPEATS),
    )
    random = np.random.default_rng(0)
    is_held = _held_out(sequences, random)
    is_hidden = _hidden_columns(material, random)[sequences.columns]
    training = material.only(~is_held & ~is_hidden)

    pool = _pool(material, training, random)
    grids = Grids(training.transitions(), training.sequences, pool)
    cases = np.flatnonzero(is_held & np.isin(sequences.columns, pool))
    cases = _sample(sequences, cases, random)
    weights = _weights(grids, sequences, cases, blend)
    if material.kinship is not None:
        weights = {name: _with_unsold(each, material) for name, each in weights.items()}
    return dataclasses.replace(blend, weights=weights)


def scores_of(grid: Grid, blend: NextBlend, situation: str) -> np.ndarray:
    """A grid's scores for one of the blend's kinds of visitor; -inf for what cannot come next."""
    scores = grid.scores(blend.weights[situation])
    if not blend.repeats:
        scores.reshape(-1)[grid.linked["had"][0]] = -np.inf
    elif not blend.repeats_in_visit and situation != "row":
        scores.reshape(-1)[grid.linked["in_visit"][0]] = -np.inf
    return scores


def _held_out(sequences: Sequences, random: np.random.Generator) -> np.ndarray:
    """`[events]`: whether each is among the last of a chosen row. A row's first never is."""
    sizes = np.diff(sequences.row_starts)
    tails = np.minimum(np.ceil(_HELD_SHARE * sizes), sizes - 1)
    shuffled = random.permutation(len(sizes))
    held_before = np.cumsum(tails[shuffled]) - tails[shuffled]
    tails[shuffled[held_before >= _HELD_SHARE * len(sequences)]] = 0
    return np.arange(len(sequences)) >= (sequences.row_starts[1:] - tails)[sequences.rows]


def _hidden_columns(material: Material, random: np.random.Generator) -> np.ndarray:
    """`[width]`: the columns whose events are all held out, to stand for new ones."""
    is_hidden = (random.random(material.width) < _HELD_SHARE) & (material.kinship is not None)
    is_hidden[material.sequences.columns[0]] = False  # something must be left to learn from
    return is_hidden


def _pool(material: Material, training: Material, random: np.random.Generator) -> np.ndarray:
    """The sorted columns among which the held-out events choose.

    One that only those have is left out, or it would teach that the unknown comes next.
    """
    pool = np.intersect1d(training.rankable(), material.sequences.columns)
    return np.sort(random.permutation(pool)[:_LARGEST_POOL])


def _sample(sequences: Sequences, cases: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """At most `_MOST_CASES` of these events. A few long visits must not take all the places."""
    sizes = np.bincount(sequences.visits[cases])[sequences.visits[cases]]
    keys = random.exponential(size=len(cases)) * sizes
    return np.sort(cases[np.argsort(keys)[:_MOST_CASES]])


def _weights(
    grids: Grids, sequences: Sequences, cases: np.ndarray, blend: NextBlend
) -> dict[str, dict[str, float]]:
    """The weights that best predict the events at the positions `cases`. See `NextBlend`."""
    has_visits = sequences.is_dated
    names = [name for name in grids.names if has_visits or name not in ("visit", "in_visit")]
    if not blend.repeats:
        names = [name for name in names if name not in SIGNALS or SIGNALS[name].kind != SAME]
    prior = {name: _PRIOR.get(name, 0.0) for name in names}
    choices = _choices(grids, sequences, cases, blend, prior)
    if not has_visits:
        return dict.fromkeys(("row", "visit", "basket"), _fit(choices, prior))

    # Whether a row's last visit is over is not known, so neither answer may drown the other.
    continues = ~sequences.opens_visit[cases]
    balance = max((~continues).sum(), _FEWEST_CONTINUING) / max(continues.sum(), 1)
    row = _fit(choices.weighted(np.where(continues, min(balance, 1), 1)), prior)
    visit = _fit(choices.weighted(continues), row)

    prior = {name: weight for name, weight in visit.items() if name != "later"}
    basket = _fit(_choices(grids, sequences.by_visit(), cases[continues], blend, prior), prior)
    return {"row": row, "visit": visit, "basket": basket}


def _choices(
    grids: Grids, sequences: Sequences, cases: np.ndarray, blend: NextBlend, prior: dict[str, float]
) -> Choices:
    """The candidates of the events at the positions `cases`, with the signals of the `prior`."""
    random = np.random.default_rng(0)
    width = len(grids.pool)
    best_count = min(_BEST, width)
    log_sizes = np.log(np.repeat([1, _FAR * width / _RANDOM], [1 + best_count, _RANDOM]))
    wanted = np.searchsorted(grids.pool, sequences.columns[cases])
    rough = dataclasses.replace(blend, weights={"row": _OWN_FIRST | _nonzero(prior)})

    design = np.zeros((len(cases), len(log_sizes), len(prior)), np.float32)
    log_counts = np.zeros(design.shape[:2], np.float32)
    weights = np.zeros(len(cases), np.float32)
    for batch, grid in grids.before(sequences, cases):
        scores = scores_of(grid, rough, "row")
        best = np.argpartition(scores, -best_count, axis=1)[:, -best_count:]
        drawn = random.integers(width, size=(len(batch), _RANDOM))
        candidates = np.hstack([wanted[batch, None], best, drawn])
        design[batch] = grid.design(candidates, list(prior))

        # A candidate is void if it cannot come next, or stands in the list already.
        is_void = np.isinf(np.take_along_axis(scores, candidates, axis=1))
        is_void[:, 1:] |= candidates[:, 1:] == candidates[:, :1]
        is_void[:, -_RANDOM:] |= (drawn[:, :, None] == best[:, None]).any(axis=2)
        log_counts[batch] = np.where(is_void, -1e4, log_sizes)
        is_among_best = (best == candidates[:, :1]).any(axis=1)
        weights[batch] = ~is_void[:, 0] * np.where(is_among_best, 1, _FAR)
    return Choices(design, log_counts, weights)


def _nonzero(weights: dict[str, float]) -> dict[str, float]:
    return {name: weight for name, weight in weights.items() if weight}


def _fit(choices: Choices, prior: dict[str, float]) -> dict[str, float]:
    """The weights of the prior's signals."""
    weights = regress(choices, np.array(list(prior.values())), _PRECISION)
    if "chain" in prior:
        chains = [np.array([chain.get(name, 0.0) for name in prior]) for chain in _CHAINS]
        chain = max(chains, key=lambda each: choices.gains(each).sum())
        weights = _towards_chain(choices, weights, chain)
    return dict(zip(prior, weights.tolist(), strict=True))


def _towards_chain(choices: Choices, fitted: np.ndarray, chain: np.ndarray) -> np.ndarray:
    """The mixture of the most probable weights with a Markov chain's that ranks the best.

    Where enough events cannot tell it from the chain, the simpler wins, as it holds up better.
    """
    mixtures = [(1 - share) * fitted + share * chain for share in _CHAIN_SHARES]
    gains = np.array([choices.gains(weights) for weights in mixtures])
    best = gains.sum(axis=1).argmax()
    leads = gains[best] - gains[-1]
    is_level = len(leads) >= _FEWEST_JUDGED and leads.sum() < np.linalg.norm(leads)
    return mixtures[-1 if is_level else best]


def _with_unsold(weights: dict[str, float], material: Material) -> dict[str, float]:
    """Lowers the scores of new columns, the more of them a catalogue has.

    The hidden columns, to which those scores were fitted, were all on sale.
    """
    sold = np.count_nonzero(np.bincount(material.sequences.columns))
    hidden, unsold = _HELD_SHARE * sold, material.width - sold
    ratio = max(hidden / (hidden + unsold), _LEAST_UNSOLD_RATIO)
    return weights | {"new": weights["new"] + math.log(ratio)}
