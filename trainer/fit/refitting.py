"""Trains one Keras model again and again, from the start, on parts of a table."""

from trainer.counting.counts import Counts
from trainer.errors import TrainingError
from trainer.fit.fitter import Fitter, fit_unwatched
from trainer.fit.run import Position
from trainer.model.factorization import Factorization


class Refitter:
    """Trains as the `fitter` would on all the `counts`, and compiles once for all their parts."""

    def __init__(self, fitter: Fitter, counts: Counts) -> None:
        self._fitter = fitter
        self._model = fitter.build(counts)
        dataset = fitter.dataset(counts)
        self._shards = dataset.shards
        self._epochs = fitter.config.run.epochs or self._model.default_epochs(dataset)
        state = self._model.state()
        self._untrained = {name: variable.numpy().copy() for name, variable in state.items()}

    def fit(self, part: Counts) -> Factorization | None:
        """The model of a part that has all the keys, or `None` if its loss did not stay finite."""
        model = self._model
        start = self._untrained | model.tables.starting_values(part)
        for name, variable in model.state().items():
            variable.assign(start[name])
        model.counts = part
        model.position = Position()
        try:
            fit_unwatched(model, self._fitter.dataset(part, like=self._shards), self._epochs)
        except TrainingError:
            return None
        return model.factorization()
