"""One suite that every model passes, on text and on a table of counts."""

import msgspec
import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests.trainer.command import main
from trainer.config.training import LikelihoodOptions
from trainer.counting.kinds import Kind
from trainer.model import sphere
from trainer.model.likelihoods import find_likelihood, likelihoods_for

DIM = 8
GROUPS = 4
UNDONE_BY_FREE_BIASES = {"glove": {"shift", "smoothing"}, "skipgram": {"shift"}}


def models_for(kind):
    return list(likelihoods_for(Kind(kind)))


def takes(name):
    return find_likelihood(name, Kind.TEXT).option_names()


def fitted(name, counts, **options):
    model = trainer.MatrixFactorization(counts, DIM, name, **options)
    model.compile()
    model.fit(counts.dataset(), verbose=0)
    return model.factorization()


def started(name, counts, **options):
    """A model before training, which spares the seconds of compiling a step."""
    return trainer.MatrixFactorization(counts, DIM, name, **options).factorization()


def share_of_neighbours_in_topic(side, topics):
    units = sphere.unit(side.vectors)
    found = []
    for words in topics.values():
        for word in words:
            nearest = np.argsort(-units @ units[side.keys.index(word)])[1 : len(words)]
            found += [side.keys[position] in words for position in nearest]
    return np.mean(found)


@pytest.fixture(scope="module", params=models_for("text"))
def name(request):
    return request.param


@pytest.fixture(scope="module")
def saved(name, text_counts, tmp_path_factory):
    return trainer.train(text_counts, tmp_path_factory.mktemp(name) / "model", model=name, dim=DIM)


@pytest.fixture(scope="module")
def flat_counts(corpus):
    return trainer.count_text([corpus], window=5, weighting="flat", subsample=0.01)


@pytest.fixture(scope="module")
def table():
    """Counts that are frequent and large where a row's group is its column's."""
    random = np.random.default_rng(0)
    same = np.arange(120)[:, None] % GROUPS == np.arange(80) % GROUPS
    filled = random.random(same.shape) < np.where(same, 0.6, 0.1)
    return trainer.count_table(filled * (1 + random.poisson(np.where(same, 12, 0.3))))


def test_words_of_a_topic_are_neighbours(saved, topics):
    assert share_of_neighbours_in_topic(saved.rows, topics) > 0.95
    for method in ("3cosadd", "3cosmul"):
        answer, _ = saved.analogy("apple", "pear", "iron", method=method)[0]
        assert answer in topics["metal"]


def test_a_score_estimates_the_log_count(saved, text_counts):
    counts = text_counts.to_scipy().tocoo()
    large = counts.data > 10
    keys = np.array(text_counts.rows.keys)
    errors = saved.score(keys[counts.row[large]], keys[counts.col[large]]) - np.log(
        counts.data[large]
    )
    assert np.median(abs(errors)) < 0.3


def test_the_saved_model_serves_the_same_vectors(saved, name):
    lookup = tf.saved_model.load(str(saved.path))
    vectors = lookup(tf.constant(["wolf", "no such word"])).numpy()
    np.testing.assert_array_equal(vectors, [saved["wolf"], np.zeros(DIM)])
    assert saved.specification.model == name
    assert saved.specification.config.text.window == 5
    assert takes(name) <= saved.specification.config.to_dict().keys()


def test_all_its_options_together_still_find_the_topics(name, flat_counts, topics):
    options = {
        key: value for key, value in (("shift", 1.5), ("smoothing", 0.75)) if key in takes(name)
    }
    model = fitted(name, flat_counts, vectors="context", power=0.7, **options)
    assert share_of_neighbours_in_topic(model.rows, topics) > 0.95
    expected = {"weighting": "flat", "subsample": 0.01, "power": 0.7, **options}
    assert expected.items() <= model.specification.config.to_dict().items()


def test_shift_and_smoothing_make_the_product_a_shifted_smoothed_pmi(name, text_counts):
    given = {"shift": 3.0, "smoothing": 0.5}
    options = {key: value for key, value in given.items() if key in takes(name)}
    assert given.keys() - options.keys() == UNDONE_BY_FREE_BIASES.get(name, set())
    model, sums = started(name, text_counts, **options), text_counts.to_scipy().sum(axis=1)
    contexts = sums ** options.get("smoothing", 1)
    expected = np.log(options.get("shift", 1) * np.outer(sums, contexts / contexts.sum()))
    np.testing.assert_allclose(
        np.add.outer(model.rows.biases, model.columns.biases), expected, atol=1e-4
    )
    if name != "svd":  # training starts from the same log counts, whatever the biases hold
        products = model.rows.factors @ model.columns.factors.T
        independent = np.log(np.outer(sums, sums) / sums.sum())
        assert np.median(abs(products + expected - independent)) < 0.25  # log 3 is 1.1


@pytest.mark.parametrize(
    ("vectors", "weights"), [("word", (1, 0)), ("context", (0, 1)), ("sum", (1, 1))]
)
def test_vectors_are_the_chosen_factors_less_their_mean(name, text_counts, vectors, weights):
    model = started(name, text_counts, vectors=vectors)
    expected = weights[0] * model.rows.factors + weights[1] * model.columns.factors
    np.testing.assert_allclose(model.rows.vectors, expected - expected.mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("power", [0.0, 1.0])
def test_power_weighs_the_singular_vectors_of_the_product(name, text_counts, power):
    model = started(name, text_counts, vectors="word", power=power)
    left, values, _ = np.linalg.svd(np.float64(model.rows.factors @ model.columns.factors.T))
    expected = left[:, :DIM] * values[:DIM] ** power
    expected -= expected.mean(axis=0)
    ours, theirs = model.rows.vectors @ model.rows.vectors.T, expected @ expected.T
    np.testing.assert_allclose(ours, theirs, atol=1e-3 * theirs.max())


def test_another_models_option_is_an_error(name, text_counts):
    values = {"base": "normal", "literal": True}
    for field in msgspec.structs.fields(LikelihoodOptions):
        if field.name not in takes(name):
            with pytest.raises(trainer.InputError, match=field.name.replace("_", "-")):
                started(name, text_counts, **{field.name: values.get(field.name, 0.5)})


def test_the_command_refuses_a_foreign_option_in_a_line(corpus, tmp_path, capsys):
    out = tmp_path / "model"
    assert main(["train", str(corpus), "--out", str(out), "--model", "sgns", "--x-max", "5"])
    assert "--x-max does not apply to --model sgns" in capsys.readouterr().err
    assert not out.exists()


@pytest.mark.parametrize("model", models_for("counts"))
def test_a_table_scores_its_own_groups_higher(model, table):
    factors = fitted(model, table)
    rows, columns = factors.rows, factors.columns
    scores = rows.factors @ columns.factors.T + rows.biases[:, None] + columns.biases
    groups = [np.array([int(key) for key in side.keys]) % GROUPS for side in (rows, columns)]
    best = np.argsort(-scores, axis=1)[:, :10]
    assert np.mean(groups[1][best] == groups[0][:, None]) > 0.9
    assert factors.seen[0][-1] == table.to_scipy().nnz


@pytest.mark.parametrize(
    "model", ["swivel", "glove", "poisson", "negbin", "sgns", "skipgram", "svd"]
)
def test_real_values_are_refused(model):
    values = trainer.count_table(np.array([[0.5, -1.0], [2.0, 3.0]]), real=True)
    with pytest.raises(trainer.InputError, match="does not fit a table of real values"):
        started(model, values)
