"""Takes the cells that a model is calibrated on."""

import dataclasses

import numpy as np

from trainer.counting.counts import Counts
from trainer.counting.selection import Selection
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.predict.predictive import Predictive

FEWEST_UNSEEN = 20
"""No quantiles are measured on fewer filled cells, and `calibrate_on` must have so many."""

# The sizes of a text's samples. Unseen cells need more, as their largest predictions differ most
# from the rest.
_SEEN_CELLS = 70_000
_UNSEEN_CELLS = 800_000
# The largest share of a text's cells that is kept out of training.
_MOST_SET_ASIDE = 0.1
# The largest predictions are looked for among this many of the largest counts.
_LARGE_CELLS = 40_000
# A count is hardly ever this far below its prediction, on the log scale.
_LARGEST_SHORTFALL = 2.5


def set_aside(counts: Counts, seed: int) -> tuple[Counts, Counts]:
    """The cells of a text to train on, and a few to calibrate on."""
    share = min(_MOST_SET_ASIDE, _UNSEEN_CELLS / counts.filled)
    return counts.split(share, seed)


def left_out(training: Counts) -> Counts:
    """The larger run of the cells that a split has left out of `training`."""
    kept = training.selection
    assert kept is not None
    lower, upper = (0.0, kept.lower) if kept.lower > 1 - kept.upper else (kept.upper, 1.0)
    return dataclasses.replace(training, selection=Selection(kept.seed, lower, upper))


def check_unseen(unseen: Counts, training: Counts) -> None:
    """Refuses counts that cannot calibrate a model of `training`."""
    if not isinstance(unseen, Counts) or unseen.vocabulary_checksum != training.vocabulary_checksum:
        raise InputError("calibrate_on must be counts with the model's keys, as from counts.split.")
    if not _are_disjoint(training, unseen):
        raise InputError(
            "calibrate_on holds cells that the model saw. Give the split's other part."
        )
    if unseen.filled < FEWEST_UNSEEN:
        raise InputError(f"calibrate_on needs {FEWEST_UNSEEN} filled cells, not {unseen.filled}.")


def sample_unseen(unseen: Counts) -> np.ndarray:
    """As many of the filled cells as calibration has use for."""
    return unseen.sample_cells(_UNSEEN_CELLS)


def sample_seen(model: Factorization, counts: Counts) -> np.ndarray:
    """Some filled cells of the text that the model was trained on.

    An even sample would miss the few largest predictions, so those are added. Scoring every cell
    would take seconds, so they are looked for among the largest counts.
    """
    sample = counts.sample_cells(_SEEN_CELLS)
    if counts.stored_cells <= _SEEN_CELLS:
        return sample

    large_share = min(1, _LARGE_CELLS / counts.stored_cells)
    threshold = max(1.0, np.quantile(sample["value"], 1 - large_share))
    large = np.concatenate([cells[cells["value"] > threshold] for cells in counts.parts()])
    if not len(large):
        return sample
    # Hardly any cell of these sizes has a count below the threshold, so few are missed.
    sizes = Predictive(model).sizes(large["row"], large["column"])
    return np.concatenate([sample, large[sizes > np.log(threshold) + _LARGEST_SHORTFALL]])


def one_batch(predictive: Predictive, cells: np.ndarray, most: int) -> np.ndarray:
    """At `most` this many random cells, and no more than a batch."""
    return np.random.default_rng(0).permutation(cells)[: min(most, predictive.batch_size)]


def _are_disjoint(first: Counts, second: Counts) -> bool:
    """Whether they are different parts of one split."""
    one, other = first.selection, second.selection
    if one is None or other is None or one.seed != other.seed:
        return False
    return min(one.upper, other.upper) <= max(one.lower, other.lower)
