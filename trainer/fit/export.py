"""Runs the pipeline on a Keras model that the user has trained."""

from __future__ import annotations

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import tensorflow as tf

from trainer import store
from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.fit.fitter import Fitter
from trainer.fit.job import Job
from trainer.fit.model_config import ModelConfig
from trainer.fit.pipeline import Export
from trainer.store import PathLike

if TYPE_CHECKING:
    from trainer.fit.model import MatrixFactorization


def export_model(model: MatrixFactorization, path: PathLike, unseen: Counts | None) -> None:
    """Does `MatrixFactorization.export`, for a model that has its counts."""
    if tf.distribute.has_strategy():
        # A scope holds for one thread, and the saved variables must not be distributed.
        with ThreadPoolExecutor(1) as unscoped:
            unscoped.submit(export_model, model, path, unseen).result()
        return
    store.check_output(path, "model")
    config = model.model_config.as_given() | model.training_totals.config
    fitter = Fitter(tf.distribute.get_strategy(), config, functools.partial(_learning_like, model))
    Export(path, model).run(Job(model.counts, fitter, unseen, is_trained=True))


def _learning_like(model: MatrixFactorization, model_config: ModelConfig) -> MatrixFactorization:
    """A new, compiled model for a trial, which learns as `model` did."""
    try:
        config = model.get_config() | {"blueprint": model_config.to_json(), "trainable": True}
        trial = model.from_config(config)
        trial.compile(model.untrained_optimizer() if model.compiled else None)
    except (TypeError, AttributeError, NotImplementedError) as error:
        raise InputError(
            "export fits a second model like this one, for the signals and the intervals, and "
            f"cannot make it: {error}. Give your classes get_config and from_config."
        ) from error
    return trial
