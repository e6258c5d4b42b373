"""A likelihood, a term of the score and an option are each written in one place."""

import dataclasses
import subprocess
import sys
from typing import Annotated, ClassVar

import numpy as np
import pytest
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

import trainer
from tests.trainer import samples
from tests.trainer.fit.test_checkpoints import OPTIONS, stop_at_first_checkpoint
from trainer import features
from trainer.component import Component
from trainer.config.options import Help, Options
from trainer.counting.kinds import Kind
from trainer.exports import export, keyed_vectors, lookup_layer
from trainer.exports.formats import FORMATS
from trainer.model import ops
from trainer.model.likelihoods import LIKELIHOODS
from trainer.model.likelihoods.base import Probabilistic
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.scorer import TERMS, Term


class Logistic(Probabilistic):
    """All that a new likelihood's file holds."""

    default_rules: ClassVar = {
        Kind.REAL: lambda *_: TrainingDefaults(0.2, prior=3.0, epochs=8, noise=0.1)
    }
    offsets: ClassVar = {"bias": 1.0}
    calibrated = ("log_scale",)
    has_empty_loss = False

    def constants(self, counts):
        return [{"bias": np.zeros(keys)} for keys in counts.shape]

    def shared(self, counts):
        return {"log_scale": 0.0}

    def distribution(self, cells):
        return tfd.Logistic(cells.score, ops.exp(cells.shared["log_scale"]))


def test_a_new_likelihood_is_one_class_and_one_line(monkeypatch, tmp_path, caplog):
    monkeypatch.setitem(LIKELIHOODS, "logistic", [Logistic])
    random = np.random.default_rng(0)
    truth = random.normal(size=(70, 2)) @ random.normal(size=(2, 50))
    values, fresh = truth + random.logistic(0, 0.3, (2, *truth.shape))
    with caplog.at_level("INFO", "trainer"):
        model = trainer.train(values, tmp_path / "model", model="logistic", dim=8, epochs=40)

    assert "Chose --prior" in caplog.text
    rows, columns = (own.ravel().astype(str) for own in np.indices(truth.shape))
    ends = model.predict(rows, columns)
    inside = (ends["lower"] < fresh.ravel()) & (fresh.ravel() < ends["upper"])
    assert inside.mean() == pytest.approx(0.9, abs=0.025)
    # Calibration has widened the scale that the training cells alone would give.
    assert np.mean((ends["lower"] < values.ravel()) & (values.ravel() < ends["upper"])) > 0.92
    for name in FORMATS:
        export(model, tmp_path / name, name)
        assert (tmp_path / name).exists()
    np.testing.assert_array_equal(keyed_vectors(model)["3"], model["3"])
    np.testing.assert_array_equal(lookup_layer(model)(tf.constant(["3"]))[0], model["3"])


class Parity(Term):
    """Each row's own liking for the columns with an odd number."""

    offsets: ClassVar = {"liking": 0.1}

    def constants(self, counts):
        return {}, {"odd": np.array([int(key) % 2 - 0.5 for key in counts.columns.keys])}

    def value(self, cells):
        return cells.row["liking"] * cells.column["odd"]


def test_a_new_term_is_written_once(monkeypatch, tmp_path):
    monkeypatch.setitem(TERMS, "parity", Parity())
    alike = np.arange(40)[:, None] % 2 == np.arange(60) % 2
    plays = np.random.default_rng(0).random(alike.shape) < np.where(alike, 0.5, 0.02)
    # This prior leaves the factors at 0, so that only the term can tell odd from even.
    model = trainer.train(plays, tmp_path / "model", model="poisson", dim=1, prior=1e3, epochs=30)

    def parities(ranking):
        return {int(key) % 2 for key, _ in ranking}

    assert abs(model.rows.factors @ model.columns.factors.T).max() < 1e-3
    assert [parities(model.recommend(row, 8)) for row in "01"] == [{0}, {1}]
    new = model.fold_in({"even": dict.fromkeys("02468", 1), "odd": dict.fromkeys("13579", 1)})
    assert [parities(new.recommend(row, 8)) for row in ("even", "odd")] == [{0}, {1}]
    served = tf.saved_model.load(str(model.path)).signatures["recommend"]
    best = served(rows=tf.constant(["1"]), top=tf.constant(8))
    found = zip(map(bytes.decode, best["keys"].numpy()), best["scores"].numpy(), strict=True)
    samples.assert_same_ranking(list(found), model.recommend("1", 8))

    monkeypatch.delitem(TERMS, "parity")
    with pytest.raises(trainer.InputError, match="new term parity"):
        trainer.load(tmp_path / "model")


class LaterOptions(Options, frozen=True):
    momentum: Annotated[float, Help("an option of a later release", decides_weights=True)] = 0.0


class Later(Component):
    training_options = (LaterOptions,)


def test_a_new_option_leaves_a_stored_checkpoint_able_to_resume(
    stored_counts, tmp_path, monkeypatch
):
    unbroken = trainer.train(stored_counts, tmp_path / "unbroken", **OPTIONS)
    stop_at_first_checkpoint(stored_counts, tmp_path / "model")
    monkeypatch.setattr(features, "COMPONENTS", [*features.COMPONENTS, Later()])
    # A default that has changed since does no harm either.
    lambert = LIKELIHOODS["lmf"][0]
    rule = lambert.default_rules[Kind.TEXT]
    changed = {Kind.TEXT: lambda *given: dataclasses.replace(rule(*given), clip=0.1)}
    monkeypatch.setattr(lambert, "default_rules", changed)

    with pytest.raises(trainer.InputError, match=r"--momentum 0\.0, not 0\.9"):
        trainer.train(stored_counts, tmp_path / "model", resume=True, momentum=0.9, **OPTIONS)
    resumed = trainer.train(stored_counts, tmp_path / "model", resume=True, **OPTIONS)
    assert resumed.config.to_dict()["momentum"] == 0
    np.testing.assert_array_equal(resumed.rows.vectors, unbroken.rows.vectors)


def test_a_likelihoods_defaults_are_read_without_tensorflow():
    code = "import sys, trainer.model.likelihoods; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
