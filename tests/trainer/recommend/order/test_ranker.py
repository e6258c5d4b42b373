"""The ranking of the next event, through the commands, Python and the SavedModel."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests.trainer import journeys
from tests.trainer.command import lambert, refusal
from tests.trainer.journeys import aisle_of, staple_of, successor
from tests.trainer.recommend.answers import assert_same, call, keys, ranking
from tests.trainer.tables import plays_run
from trainer.recommend.order.ranker import NextRanker
from trainer.recommend.ranker import Visitor

ITEMS = [f"i{number}" for number in range(journeys.ITEMS)]
CUSTOMERS = [f"c{number}" for number in range(0, 120, 3)]


def visits_of(customer):
    lines = journeys.log().query("customer == @customer and when < @journeys.CUT")
    return [list(items) for _, items in lines.groupby("when")["item"]]


def test_a_row_of_sequences_gets_the_successor_of_its_last_item(of_sequences):
    is_first = []
    for row, items in journeys.sequences().items():
        listed = keys(of_sequences.recommend(row, top=100))
        assert sorted(listed) == sorted(set(ITEMS) - set(items))  # these data have no repeats
        if successor(items[-1]) not in items:
            is_first.append(listed[0] == successor(items[-1]))
    assert np.mean(is_first) > 0.97
    assert len(of_sequences.recommend("u0", top=100, repeats=True)) == len(ITEMS)


def test_the_last_of_a_basket_is_its_newest(of_sequences, of_log):
    for model in (of_sequences, of_log):
        for first, second in zip(ITEMS[:20], ITEMS[6:], strict=False):
            for basket in ([first, second], [second, first]):
                assert keys(model.recommend(basket=basket, next=True))[0] == successor(basket[-1])


def test_a_basket_goes_on_from_a_row_of_sequences(of_sequences):
    items = journeys.sequences()["u1"]
    basket = [item for item in ITEMS if item not in items][:2]
    assert_same(
        of_sequences.recommend("u1", basket=basket), of_sequences.recommend(basket=items + basket)
    )


def test_a_customer_comes_back_for_her_staple_but_has_nothing_twice_in_a_visit(of_log):
    has_staple = []
    for customer in CUSTOMERS:
        listed = keys(of_log.recommend(customer, top=100, basket=["i9"], next=True))
        assert set(ITEMS) - set(listed) == {"i9"}
        has_staple.append(staple_of(customer) in keys(of_log.recommend(customer, next=True)))
    assert np.mean(has_staple) > 0.8


def test_a_visitor_without_events_gets_the_best_sellers(of_log):
    sold = [key for key in keys(of_log.recommend(basket=[], top=20)) if key != journeys.NEW_ITEM]
    assert keys(of_log.recommend(basket=[], next=True)) == sold[:10]


def test_a_new_item_is_ranked_and_followed_by_its_features(of_log):
    def score(item):
        return dict(of_log.recommend(basket=[item], next=True, top=100))[journeys.NEW_ITEM]

    assert min(map(score, ITEMS[0::3])) > max(map(score, ITEMS[1::3]))
    after_it = of_log.recommend(basket=[journeys.NEW_ITEM], next=True, top=5)
    assert {aisle_of(key) for key in keys(after_it)} == {0}
    allow = [journeys.NEW_ITEM]
    ((_, _, because),) = of_log.recommend(basket=["i3"], next=True, allow=allow, explain=True)
    assert "shares aisle: aisle0 with i3" in because


def test_the_command_gives_reasons_and_the_lists_of_python(of_log, of_sequences):
    asked = "c3", "--basket", "i9", "i12", "--next", "--explain", "--json"
    lines = lambert("recommend", of_log.path, *asked).json()
    expected = of_log.recommend("c3", basket=["i9", "i12"], next=True)
    assert_same([(line["column"], line["score"]) for line in lines], expected)
    assert "follows i12 (+" in lines[0]["because"]

    lines = lambert("recommend", of_sequences.path, "--all", "--top", 3, "--json").json()
    of_one = [(line["column"], line["score"]) for line in lines if line["row"] == "u7"]
    assert_same(of_one, of_sequences.recommend("u7", top=3))


def test_reasons_add_up_and_an_index_sees_the_same_scores(of_log):
    ranker = NextRanker(of_log)
    query = ranker.query(Visitor(5, np.array([3, 8])), repeats=False)
    columns = np.arange(len(of_log.columns))
    scores = query.scores()
    sums = [sum(reasons.values()) for reasons in query.reasons(columns)]
    average = ranker.levels["visit"][of_log.columns.frequencies > 0].mean()
    assert sums == pytest.approx(scores - average, abs=1e-3)
    assert query.scores(columns[::7]) == pytest.approx(scores[::7], abs=1e-5)

    query = ranker.query(Visitor(None, np.array([3])), repeats=False)
    unlinked = np.setdiff1d(columns, query.linked())
    products = ranker.points(slice(None)) @ query.directions()[0]
    assert len(unlinked)
    assert products[unlinked] == pytest.approx(query.scores(unlinked), abs=1e-5)


def test_the_signature_gives_the_same_lists(of_log):
    visits = visits_of("c3")
    past = [(item, len(visits) - at) for at, visit in enumerate(visits) for item in visit]
    # Two visitors' keys interleave, and another has only an unknown key.
    lines = [(7, "i9", 0), (2, "i5", 0), (7, "?", 0), (7, "i4", 0), (4, "?", 0)]
    lines += [(number, *line) for number in (1, 3) for line in past] + [(1, "i9", 0), (1, "i6", 0)]
    inputs = dict(zip(("baskets", "keys", "visits_ago"), zip(*lines, strict=True), strict=True))
    served = tf.saved_model.load(str(of_log.path))
    outputs = call(served, "recommend_next", **inputs, exclude=["i25"], top=8)

    visitors = {7: (None, ["i9", "i4"]), 2: (None, ["i5"]), 4: (None, [])}
    for number, (row, basket) in (visitors | {1: ("c3", ["i9", "i6"]), 3: ("c3", None)}).items():
        expected = of_log.recommend(row, 8, exclude=["i25"], basket=basket, next=True)
        assert_same(ranking(outputs, number), expected)


def test_a_shipped_model_of_sequences_ranks_the_next_in_every_way(of_sequences, tmp_path, caplog):
    shipped = trainer.load(shutil.copytree(of_sequences.path, tmp_path / "shipped"))
    served = tf.saved_model.load(str(shipped.path))
    rows = ["u7", "?", "u1"]
    outputs = call(served, "recommend", rows=rows, top=8)
    for number in (0, 2):
        expected = of_sequences.recommend(basket=journeys.sequences()[rows[number]], top=8)
        assert_same(shipped.recommend(rows[number], top=8), expected)
        assert_same(ranking(outputs, number), expected)
    assert not ranking(outputs, 1)
    assert not ranking(call(served, "recommend", rows=["?"], top=8), 0)
    assert not caplog.text

    basket = {"keys": ["i9", "i4", "i30"], "values": [5.0, 1.0, 0.0], "baskets": [0, 0, 0]}
    outputs = call(served, "recommend_basket", **basket, exclude=["i25"], top=8)
    assert_same(ranking(outputs, 0), shipped.recommend(basket=["i9", "i4"], top=8, exclude=["i25"]))


def test_folded_in_rows_keep_their_order(of_sequences, of_log, tmp_path):
    rows = {"ann": ["i9", "i3", "i6"], "bob": ["i6", "i3", "i9"]}
    folded = of_sequences.fold_in(journeys.write_sequences(tmp_path / "new.txt", rows))
    for row, items in rows.items():
        assert_same(folded.recommend(row), of_sequences.recommend(basket=items))

    lines = journeys.log().query("customer == 'c3' and when < @journeys.CUT")
    for frame in (lines, lines[::-1]):  # an export may list the newest first
        folded = of_log.fold_in(frame, columns="customer,item", time="when", session="visit")
        assert_same(folded.recommend("c3", next=True), of_log.recommend("c3", next=True))


def test_a_model_without_its_data_serves_and_says_what_it_lacks(of_log, tmp_path, caplog):
    shipped = trainer.load(shutil.copytree(of_log.path, tmp_path / "shipped"))
    asked = {"basket": ["i9"], "next": True}
    assert shipped.recommend(**asked) == of_log.recommend(**asked)
    assert not caplog.text
    assert keys(shipped.recommend("c3", **asked))[0] == successor("i9")
    assert ".data folder" in caplog.text
    firsts = [keys(shipped.recommend(customer, next=True))[0] for customer in CUSTOMERS]
    assert [*map(aisle_of, firsts)] == [*map(aisle_of, CUSTOMERS)]


def test_an_update_learns_new_order(of_sequences, tmp_path):
    rows = {f"n{number}": [ITEMS[number], "gift", "card"] for number in range(30)}
    rows["u0"] = ["gift"]
    new = journeys.write_sequences(tmp_path / "new.txt", rows)
    lambert("update", of_sequences.path, new, "--out", tmp_path / "updated")
    updated = trainer.load(tmp_path / "updated")
    assert keys(updated.recommend("u0"))[0] == "card"
    assert keys(updated.recommend(basket=["i40"]))[0] == successor("i40")


def test_a_table_without_order_has_no_next_event():
    path = plays_run().model.path
    assert "knows no order" in refusal("recommend", path, "007", "--next")
    assert "knows no order" in refusal("evaluate", path, "--next")


def test_a_query_imports_neither_tensorflow_nor_numba(of_log):
    code = (
        f"import sys, trainer; trainer.load({str(of_log.path)!r}).recommend('c3', next=True); "
        "assert not {'tensorflow', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
