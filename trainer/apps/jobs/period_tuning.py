"""Chooses the strength of the periods' prior on held-out cells."""

import contextlib
import dataclasses
import logging
import math

import numpy as np

from trainer.data.cells import make_cells
from trainer.data.counts import Counts, Keys, creating, period_prefix, shard_name
from trainer.data.selection import Selection
from trainer.errors import TrainingError
from trainer.fit.fitter import Fitter
from trainer.fit.periods import first_precision
from trainer.fit.run import Position
from trainer.batches.blocks import Layout

_VALIDATION_SHARE = 0.1
# With fewer filled cells, a choice would follow the split's noise.
_FEWEST_CELLS = 2000
# Trials take the most frequent words, with which all others mostly meet, and some of those others.
_FREQUENT_WORDS, _OTHER_WORDS = 512, 1024
_FACTOR, _MOST_STEPS = 4.0, 4
_LEAST_GAIN = 0.001  # nats a filled cell

logger = logging.getLogger(__name__)


def choose_period_prior(counts: Counts, fitter: Fitter) -> dict[str, float]:
    """As `Fitter.with_defaults` takes it. Each trial trains anew, on the cells of some words."""
    if fitter.options.get("period_prior"):
        return {}
    sample = _sample_words(counts)
    if sample.filled < _FEWEST_CELLS:
        logger.info("There are too few cells for trials, so --period-prior goes by rule.")
        return {}
    training, validation = sample.split(_VALIDATION_SHARE, fitter.options.get("seed") or 0)
    # A word is to take as many steps as it will in the real run.
    real = fitter.choose_layout(counts)
    blocks = max(1, min(real.rows.count, len(sample.rows) // 32))
    fitter = dataclasses.replace(fitter, layout=Layout.of(sample, blocks, blocks, None))
    model, shards, test = fitter.build(training), fitter.dataset(training), fitter.dataset(validation)
    epochs = fitter.options.get("epochs") or model.epochs_for(real)
    start = {name: np.array(variable.numpy()) for name, variable in model.state().items()}
    first, losses = first_precision(model.blueprint), dict[int, float]()

    def loss(step: int) -> float:
        if step not in losses:
            precision, losses[step] = first * _FACTOR**step, math.inf
            for name, variable in model.state().items():
                variable.assign([[precision]] if name == "period_prior" else start[name])
            model.position = Position()
            with contextlib.suppress(TrainingError):
                model.fit(shards, epochs=epochs, verbose=0)
                losses[step] = model.evaluate(test)
            message = "Trial with --period-prior %g: held-out loss %.4f"
            logger.info(message, precision, losses[step])
        return losses[step]

    best = 0
    for direction in (1, -1):
        while abs(best) < _MOST_STEPS and loss(best) - loss(best + direction) > _LEAST_GAIN:
            best += direction
    around = [losses.get(best + step, math.inf) for step in (-1, 0, 1)]
    chosen = float(f"{first * _FACTOR ** (best + _vertex(*around)):.3g}")
    logger.info("Chose --period-prior %g.", chosen)
    return {"period_prior": chosen}


def _vertex(left: float, middle: float, right: float) -> float:
    """Where the parabola through values at -1, 0 and 1 is lowest, within half a step."""
    bend = left - 2 * middle + right
    return float(np.clip((left - right) / (2 * bend), -0.5, 0.5)) if 0 < bend < math.inf else 0.0


def _sample_words(counts: Counts) -> Counts:
    """The cells among some words, in each period. Any that `counts` holds out stay out of it."""
    spread = np.cumsum(counts.marginals[0].cells[_FREQUENT_WORDS:])
    marks = np.linspace(0, spread[-1], _OTHER_WORDS) if len(spread) > _OTHER_WORDS else spread
    first = np.arange(min(_FREQUENT_WORDS, len(counts.rows)))
    kept = np.union1d(first, _FREQUENT_WORDS + np.searchsorted(spread, marks))
    numbers = np.full(len(counts.rows), -1, np.int32)
    numbers[kept] = np.arange(len(kept))

    def among_kept(cells: np.ndarray) -> np.ndarray:
        cells = cells[numbers[cells["row"]] >= 0]
        cells = cells[numbers[cells["column"]] >= 0]
        return make_cells(numbers[cells["row"]], numbers[cells["column"]], cells["value"])

    whole = dataclasses.replace(counts, selection=None)
    with creating(None) as new:
        prefixes = ["", *map(period_prefix, range(len(counts.periods)))]
        for prefix, own in zip(prefixes, [whole, *whole.periods], strict=True):
            cells = np.concatenate(list(map(among_kept, own.parts())))
            np.save(new.folder / (prefix + shard_name(0)), cells)
            np.save(new.folder / f"{prefix}frequencies.npy", own.rows.frequencies[kept])
        keys = Keys([counts.rows.keys[at] for at in kept], counts.rows.frequencies[kept])
        new.finish(counts.kind, keys, keys, 1, counts.options, [1] * len(counts.periods))
    held = counts.selection and _Sampled(**vars(counts.selection), words=len(numbers), kept=kept)
    return dataclasses.replace(new.open(), selection=held)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Sampled(Selection):
    """The same cells, in the numbers of the `kept` among so many `words`."""

    words: int
    kept: np.ndarray = dataclasses.field(repr=False)

    def salts(self, shape: tuple[int, int], symmetric: bool) -> tuple[np.ndarray, np.ndarray]:
        own = super().salts((self.words, self.words), True)[0][self.kept]
        return own, own
