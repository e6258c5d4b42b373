import pytest

import trainer
from tests.trainer import shop
from tests.trainer.command import lambert, run
from tests.trainer.recommend.answers import assert_same, keys
from trainer.recommend.catalogue.feature_files import read_fields
from trainer.recommend.catalogue.fields import StoredFields

PRODUCTS = """\
product,Aisle,colours,price,cost,code,weight,town,stock
p1,Lighting,"red, blue",5,"$1,200.50",007,2 kg,"Paris, France",1.200
p2,Outdoor  lighting,blue;green,5.0,$30,7,3 kg,"Lyon, France",950
p3,"Home, garden and all its tools",red,12.5,$8,12,,"Bonn, Germany",
p4,Home,green,on request,,,,,
"""


@pytest.fixture(scope="module")
def model():
    return shop.run().model


@pytest.fixture(scope="module")
def described(model, tmp_path_factory):
    """The shop's model with the fields of `PRODUCTS`, which spares a training."""
    path = tmp_path_factory.mktemp("features") / "products.csv"
    path.write_text(PRODUCTS)
    fields = read_fields(path, model.columns.keys)
    return model.with_parts(StoredFields.of(fields, model.columns.keys))


@pytest.mark.parametrize(
    "visitor", [{"row": "c1"}, {"basket": []}, {"row": "c2", "basket": ["p9"], "repeats": True}]
)
def test_a_filter_comes_before_the_top_is_cut_and_takes_new_items(model, visitor):
    everything = model.recommend(top=1000, **visitor)
    expected = [pair for pair in everything if shop.aisle_of(pair[0]) == "bath"]
    assert "new-bath" in keys(expected)
    for top in (5, 1000):
        assert_same(model.recommend(top=top, where={"tags": "bath"}, **visitor), expected[:top])


def test_the_command_gives_all_rows_what_python_gives_one(model, tmp_path):
    (tmp_path / "gone.txt").write_text("p118\n")
    words = "--where tags=toys --where TAGS=Bath --diversity 0.5 --explain --json --all"
    lines = lambert("recommend", model.path, "--exclude", tmp_path / "gone.txt", *words.split())
    options = {"where": {"tags": ["toys", "bath"]}, "diversity": 0.5, "explain": True}
    for row in ("c0", "c2", "c7"):
        found = [(x["column"], x["because"]) for x in lines.json() if x["row"] == row]
        assert found == [pair[::2] for pair in model.recommend(row, exclude="p118", **options)]
    assert {shop.aisle_of(line["column"]) for line in lines.json()} == {"toys", "bath"}


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("aisle=lighting", "p1"),
        (" AISLE = outdoor lighting", "p2"),
        ("aisle=Home", "p4"),
        ({"aisle": "home, garden and all its tools"}, "p3"),
        ("colours=red", "p1 p3"),
        (["colours=red", "colours=green"], "p1 p2 p3 p4"),
        (["colours=blue", "aisle=lighting"], "p1"),
        ({"price": 5}, "p1 p2"),
        ("price=12.50", "p3"),
        ("price=5..12", "p1 p2"),
        ("price=6..", "p3"),
        ("cost=..30", "p2 p3"),
        ("cost=1200.5", "p1"),
        ("stock=1.200", "p1"),
        ("code=7", "p2"),
        ("code=007", "p1"),
    ],
)
def test_a_value_is_matched_whole_or_as_a_number(described, where, expected):
    assert sorted(keys(described.recommend(basket=[], where=where))) == expected.split()


def test_a_filter_and_an_allowed_list_both_hold(described, caplog):
    assert keys(described.recommend(basket=[], where="colours=red", allow=["p3", "p4"])) == ["p3"]
    assert described.recommend(basket=[], where=["colours=red", "aisle=home"]) == []
    assert "no column of the model is allowed" in caplog.text


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("colour=red", "no field 'colour'. Did you mean 'colours'"),
        ("x=1", "The fields are 'aisle', 'colours'"),
        ("aisle=outdoor", "Did you mean 'outdoor lighting'"),
        (["colours=red", "colours=blu"], "Did you mean 'blue'"),
        ("town=france", "Did you mean 'lyon, france'"),
        ("price=20..30", "run from 5 to 12.5"),
        ("weight=1..5", "needs plain numbers"),
        ("stock=..1000", "for decimals or for thousands"),
        ("aisle", "takes FIELD=VALUE"),
        ("aisle=", "Its values are .*'lighting'"),
        ({"aisle": []}, "no value for the field 'aisle'"),
    ],
)
def test_a_mistake_is_never_an_empty_or_unfiltered_list(described, where, cause):
    with pytest.raises(trainer.InputError, match=cause):
        described.recommend(basket=[], where=where)


def test_the_command_names_a_mistyped_value(model):
    result = run("recommend", model.path, "c0", "--where", "tags=toy")
    assert (result.status, result.out) == (1, "")
    assert "Did you mean 'toys'" in result.err


def test_a_model_that_kept_only_words_says_how_to_get_the_fields(model):
    with pytest.raises(trainer.InputError, match=r"earlier release .* whole --features FILE"):
        model.without_parts(StoredFields).recommend("c0", where="tags=toys")
