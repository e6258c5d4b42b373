"""Starts a model from an earlier one, on data that may have new keys."""

import logging

import numpy as np

from trainer.errors import InputError
from trainer.saved.model import Model, load
from trainer.saved.side import StoredSide
from trainer.storage import PathLike
from trainer.training.model import MatrixFactorization

# The most frequent shared words are enough to find how two sets of axes relate.
_ANCHORS = 20_000

logger = logging.getLogger(__name__)


def open_earlier(path: PathLike, kind: str, name: str, dim: int) -> Model:
    """The model to start from, if it suits a model `name` of `dim` on counts of this `kind`."""
    earlier = load(path)
    if earlier.description["kind"] != kind:
        raise InputError(f"{path} is of another kind of data. Leave out --warm-start.")
    for flag, had, given in (
        ("--model", earlier.description["model"], name),
        ("--dim", earlier.dim, dim),
    ):
        if had != given:
            raise InputError(
                f"{path} has {flag} {had}, not {given}. Match it, or leave out --warm-start."
            )
    return earlier


def warm_start(model: MatrixFactorization, earlier: Model) -> None:
    """Known keys keep what they learned, and new ones get a first guess on the same axes."""
    tables, counts = model.tables, model.counts
    olds, news = (earlier.rows, earlier.columns), (counts.rows, counts.columns)
    sources = [old.find(new.keys) for old, new in zip(olds, news, strict=True)]
    if not any((own >= 0).any() for own in sources):
        raise InputError(f"This data shares no key with {earlier.path}. Leave out --warm-start.")
    if tables.tied:
        tables.signs.assign(_signs(earlier)[None])
    growth = np.log(counts.rows.frequencies.sum() / earlier.rows.frequencies.sum())

    variables = (tables.rows, tables.row_constants), (tables.columns, tables.column_constants)
    for side in range(1 if tables.tied else 2):
        variable, constants = variables[side]
        old, table = olds[side], np.array(variable.numpy())
        known = np.flatnonzero(sources[side] >= 0)
        source = sources[side][known]
        factors, terms, log_deviations = tables.objective.parts(table[1:])
        if counts.symmetric and model.recipe.landmarks:
            _turn_onto(factors, known[:_ANCHORS], old.factors[source[:_ANCHORS]])
        factors[known] = old.factors[source]

        numbers = tables.objective.numbers(table[1:], constants.numpy()[1:])
        for index, name in enumerate(model.likelihood.terms):
            target = _term(old, name)[source]
            if name == "bias" and counts.kind != "real":  # more data means larger counts
                target += np.log(news[side].frequencies[known] / old.frequencies[source])
                target -= growth / 2
            terms[known, index] += target - numbers[name][known]
        if log_deviations.size and "deviations" in old.extras:
            log_deviations[known] = np.log(old.extras["deviations"][source])
        variable.assign(table)
        noun = f"{old.noun}s"
        if side == 0 or not counts.symmetric:
            logger.info("Warm start: %d of %d %s are known.", len(known), len(factors), noun)

    if tables.shared is not None:
        shared = tables.shared_numbers() | earlier.description["likelihood"]["shared"]
        tables.shared.assign(np.array([[shared[n] for n in tables.objective.shared]], np.float32))


def _turn_onto(factors: np.ndarray, anchors: np.ndarray, targets: np.ndarray) -> None:
    """Map the spectral guess, in place, by the ridge regression of `targets` on its `anchors`."""
    guess = factors[anchors].astype(np.float64)
    turn = np.linalg.solve(guess.T @ guess + np.eye(guess.shape[1]), guess.T @ targets)
    factors[:] = factors @ turn.astype(np.float32)


def _signs(earlier: Model) -> np.ndarray:
    """`[dim]` signs such that the earlier β is θ times them."""
    theta, beta = earlier.rows.factors[:1000], earlier.columns.factors[:1000]
    signs = np.where((theta * beta).sum(axis=0) < 0, -1, 1).astype(np.float32)
    if not np.array_equal(theta * signs, beta):
        raise InputError(
            f"{earlier.path} has separate word and context vectors, and these options tie them. "
            "Give its --smoothing, or leave out --warm-start."
        )
    return signs


def _term(side: StoredSide, name: str) -> np.ndarray:
    return side.biases if name == "bias" else side.extras[name]
