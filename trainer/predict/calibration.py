"""Widens a model's predictions to fit cells that it was not trained on.

A likelihood's own numbers are learned from training cells, which the factors have already bent
towards. So its scale comes out too small, and its intervals too narrow. Calibration takes two
steps: shifts of those numbers for all cells, and then curves by the size of the prediction.
"""

import dataclasses

import numpy as np

from trainer.counting.counts import Counts
from trainer.counting.selection import Selection
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.predict.curve_fitting import find_curves
from trainer.predict.curves import Calibration, Curves
from trainer.predict.metrics import log_probs
from trainer.predict.predictive import Predictive
from trainer.predict.quantiles import find_quantiles, free_numbers

_MOST_CELLS = 20_000
_LARGEST_SHIFT = 3.0
FEWEST_UNSEEN = 20
_JUDGED_CELLS = 5000
# Of text. Unseen cells need more, as their largest predictions differ most from the rest.
_OWN_CELLS, _UNSEEN_CELLS = 70_000, 800_000
# A count is hardly ever this far below its prediction, on the log scale.
_LARGE_CELLS, _SHORTFALL = 40_000, 2.5
_MOST_SET_ASIDE = 0.1


def find_shifts(model: Factorization, cells: np.ndarray) -> dict[str, float]:
    """What to add to the likelihood's own numbers to make these unseen cells most probable."""
    import scipy.optimize  # a text needs none, and it takes much memory

    predictive = Predictive(model)
    trained = predictive.shared
    names = [name for name in predictive.likelihood.calibrated if name in trained]
    if not names:
        return {}
    # One batch is plenty for three numbers.
    cells = np.random.default_rng(0).permutation(cells)[: min(_MOST_CELLS, predictive.batch_size)]
    scored, values = predictive.cells(cells["row"], cells["column"]), cells["value"].copy()

    def loss(shifts: np.ndarray) -> float:
        moved = {name: trained[name] + shift for name, shift in zip(names, shifts, strict=True)}
        twin = predictive.twin(dataclasses.replace(scored, shared=trained | moved))
        return -twin.log_prob(values).mean()

    bounds = [(-_LARGEST_SHIFT, _LARGEST_SHIFT)] * len(names)
    found = scipy.optimize.minimize(loss, np.zeros(len(names)), bounds=bounds, tol=1e-6)
    return dict(zip(names, found.x.tolist(), strict=True))


def with_shifts(model: Factorization, shifts: dict[str, float]) -> Factorization:
    """The model with `shifts` added to its likelihood's shared parameters."""
    state = model.specification.likelihood
    shared = {name: x + shifts.get(name, 0.0) for name, x in state.shared.items()}
    learned = {n: float(x) for n, x in Predictive(model).likelihood.parameters(shared).items()}
    state = dataclasses.replace(state, shared=shared, learned=learned)
    return model.specified(likelihood=state, shifts=shifts)


def curves_for(model: Factorization, cells: np.ndarray) -> Curves:
    """For a model that has its shifts. Measured quantiles must beat the likelihood's own shape."""
    predictive = Predictive(model, posterior=False)
    likelihood = predictive.likelihood
    if len(cells) < FEWEST_UNSEEN or not (likelihood.is_measured or predictive.curved):
        return Curves()
    if not likelihood.is_measured:
        return find_curves(model, cells)
    sizes = predictive.sizes(cells["row"], cells["column"])
    curves = find_quantiles(sizes, cells["value"], likelihood.trend(sizes), likelihood.is_whole)
    judged = cells[:: 1 + len(cells) // _JUDGED_CELLS]
    measured = Predictive(model.with_state(Calibration, curves=curves), posterior=False)
    gain = np.mean(log_probs(measured, judged) - log_probs(predictive, judged))
    # Akaike's rule, as the quantiles are judged on the cells that they were measured on.
    return curves if gain * len(cells) > free_numbers(len(cells)) else Curves()


def set_aside(counts: Counts, seed: int) -> tuple[Counts, Counts]:
    """The cells of a text to train on, and a few to calibrate on."""
    return counts.split(min(_MOST_SET_ASIDE, _UNSEEN_CELLS / counts.filled), seed)


def text_curves(model: Factorization, counts: Counts) -> Curves:
    """An even sample of a whole text would miss the few largest predictions, so those are added.

    Scoring every cell would take seconds. They are looked for among the largest counts.
    """
    cells, stored = counts.sample_cells(_OWN_CELLS), counts.stored_cells
    if stored > _OWN_CELLS:
        least = max(1.0, np.quantile(cells["value"], 1 - min(1, _LARGE_CELLS / stored)))
        large = np.concatenate([own[own["value"] > least] for own in counts.parts()])
        if len(large):
            sizes = Predictive(model).sizes(large["row"], large["column"])
            cells = np.concatenate([cells, large[sizes > np.log(least) + _SHORTFALL]])
    return curves_for(model, cells)


def check_unseen(unseen: Counts, training: Counts) -> None:
    """Refuse counts that cannot calibrate a model of `training`."""
    if not isinstance(unseen, Counts) or unseen.vocabulary_checksum != training.vocabulary_checksum:
        raise InputError("calibrate_on must be counts with the model's keys, as from counts.split.")
    ours, theirs = (own.selection or Selection(-1) for own in (training, unseen))
    if ours.seed != theirs.seed or max(ours.lower, theirs.lower) < min(ours.upper, theirs.upper):
        raise InputError(
            "calibrate_on holds cells that the model saw. Give the split's other part."
        )
    if unseen.filled < FEWEST_UNSEEN:
        raise InputError(f"calibrate_on needs {FEWEST_UNSEEN} filled cells, not {unseen.filled}.")


def calibrated(model: Factorization, cells: np.ndarray) -> Factorization:
    """The model after both steps, on some filled cells that it has not seen."""
    model = with_shifts(model, find_shifts(model, cells))
    return model.with_state(Calibration, curves=curves_for(model, cells))


def sample_unseen(unseen: Counts) -> np.ndarray:
    """As many of the filled cells as calibration has use for."""
    return unseen.sample_cells(_UNSEEN_CELLS)
