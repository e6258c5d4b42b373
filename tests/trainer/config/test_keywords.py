"""Slips in the arguments of the public functions."""

import keras
import numpy as np
import pytest

import trainer
from tests.trainer import samples
from trainer import evaluation, explorer, exports


@pytest.fixture(scope="module")
def model(text_counts):
    model = trainer.MatrixFactorization(text_counts, dim=4.0, seed=1.0, preset=None)
    model.compile()
    return model


def test_every_function_that_takes_any_keyword_refuses_an_unknown_one(text_counts, tmp_path):
    out, path = tmp_path / "out", samples.table_model()
    calls = {
        trainer.train: ["absent", out],
        trainer.count_text: ["absent"],
        trainer.count_tokens: [[]],
        trainer.count_table: ["absent"],
        trainer.MatrixFactorization: [text_counts],
        text_counts.dataset: [],
        trainer.load(path).fold_in: ["absent"],
        trainer.load(path).evaluate: ["absent"],
        evaluation.evaluate: ["absent"],
        evaluation.compare: [{}],
        exports.export: [path, out, "parquet"],
        exports.lookup_layer: [path],
        explorer.explore: ["absent"],
    }
    for call, arguments in calls.items():
        with pytest.raises(trainer.InputError, match=r"--colour does not apply here\. Leave it"):
            call(*arguments, colour="red")
    with pytest.raises(trainer.InputError, match="Did you mean --learning-rate"):
        trainer.train("absent", out, lerning_rate=0.1)
    assert not list(tmp_path.iterdir())


def test_the_model_refuses_a_misspelled_keyword(model, tmp_path):
    shards, out = model.counts.dataset(), tmp_path / "out"
    for method, argument in ((model.fit, shards), (model.evaluate, shards), (model.export, out)):
        with pytest.raises(TypeError, match="verbos"):
            method(argument, verbos=0)
    with pytest.raises(trainer.InputError, match="not 'onnx'"):
        model.export(out, format="onnx")
    assert not out.exists()
    model.export(out, format="tf_saved_model", verbose=False)
    assert trainer.load(out).config.model.seed == 1


def test_evaluate_takes_the_keywords_of_keras(model):
    first, ends = model.counts.dataset().take(1).cache(), []
    loss = model.evaluate(first)
    longer = first.concatenate(model.counts.dataset())
    listener = keras.callbacks.Callback()
    listener.on_test_end = ends.append
    given = {"verbose": 0, "batch_size": None, "callbacks": [listener], "return_dict": True}
    assert [model.evaluate(longer, steps=1, **given)] == ends == [{"loss": loss}]
    assert model.evaluate(longer) != loss


def test_a_whole_number_may_be_a_float_and_no_other_may(model):
    table = trainer.load(samples.table_model())
    calls = [
        lambda n: model.counts.split(0.5, seed=n)[1].filled,
        lambda n: trainer.MatrixFactorization(model.counts, 4, seed=n).tables.rows.numpy().tolist(),
        lambda n: table.similar("7", top=n),
        lambda n: table.recommend("7", top=n),
        lambda n: table.evaluate({"7": dict.fromkeys(samples.ITEMS, 1)}, top=n),
    ]
    for call in calls:
        assert call(2) == call(2.0) == call(np.float32(2))
    calls += [
        lambda n: model.fit(model.counts.dataset(), epochs=n),
        lambda n: evaluation.evaluate("absent", seed=n),
    ]
    for call in calls:
        for wrong in (1.5, "2", -1, np.nan):
            with pytest.raises(trainer.InputError, match="must be"):
                call(wrong)
