"""The Keras model that can export itself."""

from concurrent.futures import ThreadPoolExecutor

import keras

from trainer.errors import InputError
from trainer.export.writer import save
from trainer.fit.model import Factorizer
from trainer.fit.uses.senses import with_senses
from trainer.store import PathLike


@keras.saving.register_keras_serializable("tfp_lambert")
class MatrixFactorization(Factorizer):
    __doc__ = Factorizer.__doc__

    def export(
        self, filepath: PathLike, format: str = "tf_saved_model", verbose: bool | None = None
    ) -> None:
        """Write a SavedModel that `trainer.load` opens too. In a cluster, only the chief writes."""
        if format != "tf_saved_model":
            raise InputError(
                f"This writes a SavedModel, not {format!r}. Leave out format, and convert the "
                "saved model with trainer.exports.export."
            )
        if self.distribute_strategy.extended.should_checkpoint:
            # A scope holds for one thread, and the saved variables must not be distributed.
            with ThreadPoolExecutor(1) as unscoped:
                unscoped.submit(
                    save, with_senses(self.factorization(), self.counts), filepath
                ).result()
