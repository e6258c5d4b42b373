import pytest

from tests.trainer import shop, tables
from tests.trainer.command import lambert, run
from tests.trainer.recommend.answers import assert_same, keys
from trainer.counting import npy


@pytest.mark.parametrize(
    ("trained", "column"), [(shop.run, "p9"), (shop.run, "new-toys"), (tables.times_run, "c3")]
)
def test_it_ranks_the_rows_by_the_score_of_recommend(trained, column, monkeypatch):
    model = trained().model
    monkeypatch.setattr(npy, "PART_ITEMS", 300)  # the rows and the links then come in many parts
    for new in (False, True):
        lists = {x: model.recommend(x, allow=[column], repeats=not new) for x in model.rows.keys}
        expected = {row: pairs[0][1] for row, pairs in lists.items() if pairs}
        assert dict(model.audience(column, 10**6, new=new)) == pytest.approx(expected, abs=1e-4)
        best = sorted(expected.values(), reverse=True)[:7]
        assert [x for _, x in model.audience(column, 7, new=new)] == pytest.approx(best, abs=1e-4)


def test_a_product_with_no_sales_goes_to_the_customers_of_its_aisle():
    assert {*map(shop.aisle_of, keys(shop.run().model.audience("new-toys", 20)))} == {"toys"}


def test_the_command_takes_a_name_and_leaves_out_earlier_buyers():
    model = shop.run().model
    words = shop.title_of("p9"), "--new", "--top", 15, "--json"
    lines = lambert("audience", model.path, *words).json()
    assert_same([(x["row"], x["score"]) for x in lines], model.audience("p9", 15, new=True))
    assert [(x["column"], x["rank"]) for x in lines] == [("p9", rank) for rank in range(1, 16)]
    buyers = set(shop.before().query("product == 'p9'")["customer"])
    assert buyers.isdisjoint(line["row"] for line in lines)
    assert "Did you mean" in run("audience", model.path, "p9x").err
