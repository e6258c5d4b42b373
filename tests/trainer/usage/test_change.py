"""Periods and change, in Python, by command, in the SavedModel and in the exports."""

import dataclasses
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy import stats

import trainer
from tests.trainer import drift, samples
from tests.trainer.command import lambert
from trainer import exports
from trainer.usage.periods import comparing, permutation
from trainer.usage.periods.comparison import Comparisons
from trainer.usage.periods.timeline import Timeline


@pytest.fixture(scope="module")
def model():
    return drift.model()


def test_the_word_that_moved_leads_and_the_rare_ones_are_marked(model):
    first, *others = found = model.change(all=True)
    assert (first.word, first.documents[0] > 30) == ("mouse", True)
    assert first.q_value < 1e-6
    assert first.change > 2 * others[0].change
    assert len(found) == len(model)
    assert {change.word for change in found[-2:]} == {
        change.word for change in found if change.p_value is None
    }
    assert {change.word: change.q_value for change in found[-2:]} == {"blog": None, "dodo": None}
    assert all(np.isfinite(change.change) for change in found)
    p_values, q_values = np.array([(change.p_value, change.q_value) for change in found[:-2]]).T
    np.testing.assert_allclose(q_values, stats.false_discovery_control(p_values))
    assert model.change(top=3) == found[:3]


def afresh(model):
    """As a model without stored results is, before its first query."""
    return model.without_parts(Comparisons).with_parts(dataclasses.replace(model.part(Timeline)))


def test_a_word_says_where_it_stands(model):
    found = pd.DataFrame(model.change(all=True)).set_index("word")
    tested = found.dropna(subset="p_value")
    assert tested["rank"].tolist() == tested["change"].rank(ascending=False).tolist()
    assert set(found["out_of"]) == {len(tested)}
    assert found["verdict"][["mouse", "w0", "dodo"]].tolist() == [
        "stands out",
        "could be chance",
        "too rare",
    ]
    wolf, dodo = model.change("wolf", "dodo")
    assert (wolf.rank, dodo.rank) == (found["rank"]["wolf"], None)
    assert repr(wolf).startswith(f"Change(word='wolf', rank={wolf.rank}, out_of={len(tested)}, ")


def test_a_new_style_is_no_new_meaning(tmp_path):
    """Later speeches dwell on the metals, which moves the contexts of all the small words."""
    table = drift.speeches()
    is_dropped = (table["year"] >= 2000) & (table.index % 4 > 0)
    is_dropped &= ~table["text"].str.contains(r"\b(?:iron|tin|zinc|gold|mouse)\b")
    table = table[~is_dropped].assign(text="the " + table["text"] + " and")
    model = trainer.train(table, tmp_path, dim=8, epochs=12, period_prior=5, **drift.OPTIONS)
    mouse, *small = model.change("mouse", "the", "and")
    assert (mouse.rank, mouse.verdict) == (1, "stands out")
    assert [(word.verdict, word.q_value < 1e-4) for word in small] == [("ordinary", True)] * 2


@pytest.mark.parametrize("between", [None, (1950, 1850), (1950, 2020)])
def test_stored_results_need_no_text_and_equal_fresh_ones(model, between, tmp_path):
    shipped = trainer.load(shutil.copytree(model.path, tmp_path / "shipped"))
    stored = pd.DataFrame(shipped.change(all=True, between=between))
    fresh = pd.DataFrame(afresh(model).change(all=True, between=between))
    pd.testing.assert_frame_equal(stored, fresh, atol=1e-6)
    (mouse,) = shipped.change("mouse", between=between)
    assert (mouse.rank, mouse.gained, len(mouse.neighbours)) == (1, None, 3)
    assert "need the model's .data" in lambert("change", shipped.path, "mouse").out
    with pytest.raises(trainer.InputError, match=r"shipped\.data"):
        afresh(shipped).change(between=between)


def test_among_many_words_a_named_one_is_ranked_in_a_sample(model, monkeypatch):
    monkeypatch.setattr(comparing, "_MAX_WORDS_IN_A_QUERY", 50)
    monkeypatch.setattr(permutation, "_MAX_PROBED_WORDS", 30)
    fresh = afresh(model)
    (sampled,), (exact,) = fresh.change("mouse"), model.change("mouse")
    assert (sampled.rank, sampled.p_value) == (1, pytest.approx(exact.p_value))
    assert sampled.change == pytest.approx(exact.change, rel=0.1)
    assert 20 < sampled.out_of <= 31
    assert fresh.change()[0].out_of == fresh.change("mouse")[0].out_of == exact.out_of


def test_a_named_word_has_its_neighbours_and_contexts(model, topics):
    mouse, blog = model.change("Mouse", ["blog"], top=5)
    assert mouse.q_value == model.change()[0].q_value
    assert list(mouse.neighbours) == model.periods == drift.PERIODS
    assert dict(mouse.neighbours["2000.."]) == pytest.approx(
        dict(model.similar("mouse", period="2000..", top=5)), abs=1e-6
    )
    assert len(mouse.gained) == len(mouse.lost) == 5
    assert set(mouse.gained) < {*topics["metal"], "blog"}
    assert set(mouse.lost) < {*topics["beast"], "dodo"}
    assert (blog.neighbours["..1900"], blog.gained, blog.documents[0]) == ([], [], 0)

    (back,) = model.change("mouse", between=("2000..", 1850), top=5)
    assert (back.change, back.gained, back.documents[::-1]) == (
        mouse.change,
        mouse.lost,
        mouse.documents,
    )
    assert 0 < model.change("mouse", between=(1850, 1950))[0].change < mouse.change / 2


def test_periods_share_their_axes(model, caplog):
    vectors = np.array([model.in_period(period).rows.vectors for period in model.periods])
    early, middle, late = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
    cosines, mouse = np.vecdot(early, late), model.rows.positions["mouse"]
    assert cosines[model.rows.locate(["wolf", "iron", "nile", "apple"])].min() > 0.9
    assert cosines[mouse] < 0.75 < min(early[mouse] @ middle[mouse], middle[mouse] @ late[mouse])
    assert "blog" not in dict(model.similar("iron", period=1850, top=200))
    model.similar("blog", period=1850)
    assert "'blog' does not occur in this period" in caplog.text
    scores = [model.in_period(x).score("mouse", "wolf")[0] for x in model.periods]
    assert scores[0] > scores[1] > scores[2]


def test_the_commands(model, tmp_path):
    lambert("change", model.path, "--all", "--out", tmp_path / "all.csv")
    table = pd.read_csv(tmp_path / "all.csv")
    found = model.change(all=True)
    assert list(table) == ["word", "change", "p_value", "q_value", "rank", "out_of", "verdict"]
    assert table["word"].tolist() == [change.word for change in found]
    p_values = np.array([change.p_value for change in found], float)
    np.testing.assert_allclose(table["p_value"], p_values, 1e-6)
    assert (tmp_path / "all.csv").read_text().endswith(f",0,,,,{len(found) - 2},too rare\n")
    first, _ = lambert("change", model.path, "--top", 2, "--json").json()
    assert list(first.values())[:4] == ["mouse", 1, len(found) - 2, "stands out"]

    shown = lambert("change", model.path, "mouse", "blog", "--between", 1850, "2000..").out
    for part in ("near in 1900..2000", "contexts gained", "too few uses", "(not used)"):
        assert part in shown
    assert shown.splitlines()[1].split()[:6] == f"mouse 1 of {len(found) - 2} stands out".split()
    (mouse,) = lambert("change", model.path, "mouse", "--json").json()
    similar = lambert("similar", model.path, "mouse", "--period", 1850, "--json").json()
    listed = [neighbour["word"] for neighbour in mouse["neighbours"]["..1900"]]
    assert listed == [neighbour["word"] for neighbour in similar["neighbours"]]


def test_no_query_imports_tensorflow(model):
    code = (
        "import sys, trainer; m = trainer.load(sys.argv[1]); m.change('mouse'); "
        "m.senses('bank', 'a pear'); sys.exit('tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, model.path], check=True)


def test_the_signature_and_the_exports_give_the_same_vectors(model, tmp_path):
    served = tf.saved_model.load(str(model.path)).signatures["period_vectors"]
    keys, periods = ["Mouse", "mouse", "absent", "mouse"], ["..1900", "2000..", "2000..", "never"]
    vectors = served(keys=tf.constant(keys), periods=tf.constant(periods))["vectors"].numpy()
    expected = [model.in_period(period)["mouse"] for period in periods[:2]]
    np.testing.assert_allclose(vectors[:2], expected, atol=1e-5)
    assert not vectors[2:].any()
    exports.export(model, tmp_path / "late.parquet", "parquet", period=2020)
    table = pd.read_parquet(tmp_path / "late.parquet").set_index("key")
    np.testing.assert_array_equal(table["vector"]["mouse"], expected[1])
    assert table["frequency"]["dodo"] < model.rows.frequencies[model.rows.positions["dodo"]]


def test_mistakes_are_explained(model, tmp_path):
    plain = trainer.load(samples.text_model())
    mistakes = {
        "has no periods. Train one with --periods": [plain.change, lambda: plain.in_period(1)],
        r"has no period 'soon'. It has '\.\.1900'": [lambda: model.similar("mouse", period="soon")],
        "Both are the period": [lambda: model.change(between=(1850, 1860))],
        "takes two periods": [lambda: model.change(between="ab")],
        "Did you mean 'mouse'": [lambda: model.change("mousse")],
        "not both": [lambda: model.change("mouse", all=True)],
    }
    for message, calls in mistakes.items():
        for call in calls:
            with pytest.raises(trainer.InputError, match=message):
                call()
    assert plain.periods == []
    few = trainer.train(drift.speeches()[:480], tmp_path, dim=8, period_prior=50, **drift.OPTIONS)
    with pytest.raises(
        trainer.InputError, match=r"5 documents in each period, and '\.\.1900' has 4"
    ):
        few.change()
