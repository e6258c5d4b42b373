"""The Keras model that can export itself."""

import logging
from concurrent.futures import ThreadPoolExecutor

import keras

from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.fit.model import Factorizer
from trainer.model.factorization import Factorization
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.serving.writer import save
from trainer.predict.calibration import calibrated, check_unseen, text_curves
from trainer.store import PathLike
from trainer.usage.senses.clustering import with_senses

logger = logging.getLogger(__name__)


@keras.saving.register_keras_serializable("tfp_lambert")
class MatrixFactorization(Factorizer):
    __doc__ = Factorizer.__doc__

    def export(
        self,
        filepath: PathLike,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        *,
        calibrate_on: Counts | None = None,
    ) -> None:
        """Write a SavedModel that `trainer.load` opens too. In a cluster, only the chief writes.

        Args:
            calibrate_on: cells that training did not see, such as the test part of `counts.split`.
                The model of a whole text needs none.
        """
        if format != "tf_saved_model":
            raise InputError(
                f"This writes a SavedModel, not {format!r}. Leave out format, and convert the "
                "saved model with trainer.exports.export."
            )
        if self.distribute_strategy.extended.should_checkpoint:
            # A scope holds for one thread, and the saved variables must not be distributed.
            with ThreadPoolExecutor(1) as unscoped:
                model = with_senses(self._calibrated(calibrate_on), self.counts)
                unscoped.submit(save, model, filepath).result()

    def _calibrated(self, unseen: Counts | None) -> Factorization:
        model, likelihood = self.factorization(), self.model_config.likelihood
        if not (
            isinstance(likelihood, Probabilistic)
            and (likelihood.calibrated or likelihood.is_measured)
        ):
            return model
        if unseen is not None:
            check_unseen(unseen, self.counts)
            return calibrated(model, unseen)
        if self.counts.symmetric and not self.counts.selection:
            return model.specified(curves=text_curves(model, self.counts))
        logger.warning(
            "The model's intervals are not calibrated, and will be too narrow. "
            "Give calibrate_on some cells that training did not see."
        )
        return model
