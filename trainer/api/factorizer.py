"""The Keras model that can export itself."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras

from trainer.export.writer import save
from trainer.fit.model import Factorizer
from trainer.store import PathLike


@keras.saving.register_keras_serializable("tfp_lambert")
class MatrixFactorization(Factorizer):
    __doc__ = Factorizer.__doc__

    def export(self, filepath: PathLike, **_: Any) -> None:
        """Write a SavedModel that `trainer.load` opens too. In a cluster, only the chief writes."""
        if self.distribute_strategy.extended.should_checkpoint:
            # A scope holds for one thread, and the saved variables must not be distributed.
            with ThreadPoolExecutor(1) as unscoped:
                unscoped.submit(save, self.factorization(), filepath).result()
