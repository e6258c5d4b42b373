import pytest

from trainer.errors import InputError
from trainer.recommend.catalogue.feature_files import as_features, read_fields

pytestmark = pytest.mark.quick


def read_features(*arguments):
    return as_features(read_fields(*arguments))


def test_categories_tags_and_text(write):
    text = "A tall blue mug for tea"
    path = write("items.csv", f"id,Aisle,tags,about\n007,Kitchen,gift| Sale ,{text}\n8,N/A,,\n")
    assert read_features(path, {"007"}) == {
        "007": ["aisle: kitchen", "tags: gift", "tags: sale"]
        + [f"about: {word}" for word in text.lower().split()],
        "8": [],
    }


@pytest.mark.parametrize("mark", ["NA", "n/a", "#N/A", "NaN", "null", "<NA>", "\\N", "."])
def test_a_mark_for_a_missing_number_is_no_feature_either_but_none_is_one(write, mark):
    path = write("items.csv", f"id,pattern\n1,{mark}\n2,None\n")
    assert read_features(path, {"1"}) == {"1": [], "2": ["pattern: none"]}


def test_an_identifier_may_have_many_lines_and_the_file_no_header(write):
    path = write("tags.tsv", "mug\tblue\nmug\ttall\npot\tblue\n")
    expected = {"mug": ["field 2: blue", "field 2: tall"], "pot": ["field 2: blue"]}
    assert read_features(path, {"mug"}) == read_features(path, {"pot"}) == expected


def test_identifiers_alone_are_refused(write):
    with pytest.raises(InputError, match="at least one column of features"):
        read_features(write("ids.csv", "id\n1\n2\n"), {"1"})
