import csv

import pandas as pd
import pytest

from trainer.reading.tables.labels import read_key_list, read_names
from trainer.recommend.catalogue.feature_files import as_features, read_fields


@pytest.mark.parametrize("header", ["", "id\tname\turl\n"])
def test_names_with_bare_quotes(tmp_path, header):
    path = tmp_path / "artists.dat"
    path.write_text(header + '01\t"Weird Al" Yankovic\tu\n2\tRoyce da 5\'9"\t\n3\t\tu\n')
    assert read_names(path) == {"01": '"Weird Al" Yankovic', "2": "Royce da 5'9\""}


def test_names_before_identifiers(tmp_path):
    (tmp_path / "names.csv").write_text("Title,movieId\nUp,7\n")
    assert read_names(tmp_path / "names.csv") == {"7": "Up"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("keys.txt", "\ufeff007\r\n\r\nEarth, Wind \r\nNA"),
        ("keys.csv", '007\n"Earth, Wind"\nNA\n'),
        ("keys.tsv", "007\nEarth, Wind\nNA\n"),
        ("keys.tsv", "007\ta\nEarth, Wind\tb\n\t\nNA\tc\n"),
    ],
)
def test_key_lists(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_key_list(tmp_path / name) == ["007", "Earth, Wind", "NA"]


KEYS = ["1", "2", "3", "4"]
ITEMS = pd.DataFrame(
    {"nr": [3, 1, 4, 2], "title": ["Cup", "Axe", "Drum", "Bell"], "size": [1, 1, 2, 2]}
)


@pytest.mark.parametrize(
    "text",
    [
        ITEMS.to_csv(),
        ITEMS.set_axis([1, 2, 3, 4]).to_csv(quoting=csv.QUOTE_ALL),
        ITEMS.set_axis([1, 2, 3, 4]).to_csv(sep="\t", index_label=False),
        ITEMS.rename(columns={"nr": "id"}).to_csv(index_label="Unnamed: 0"),
        ITEMS.set_index("nr").rename_axis(None).to_csv(),
        ITEMS[["size", "title", "nr"]].rename(columns={"nr": "sku"}).to_csv(index=False),
        ITEMS[["title", "size", "nr"]].to_csv(index=False),
    ],
    ids=["pandas", "R", "write.table", "read back", "keys as index", "key last", "by overlap"],
)
def test_a_side_files_identifiers_are_found_in_any_column(write, text):
    path = write("items.csv", text)
    assert read_names(path, KEYS) == {"1": "Axe", "2": "Bell", "3": "Cup", "4": "Drum"}
    assert {*as_features(read_fields(path, KEYS))["4"]} == {"title: drum", "size: 2"}


def test_the_tables_own_heading_picks_among_numbered_keys(write):
    path = write("tags.csv", "userId,movieId,tag\n1,2,\"['Sad', 'long']\"\n3,2,fun\n")
    assert read_fields(path, KEYS, "movieId").keys() == {"2"}
    assert {"tag: sad", "tag: long", "tag: fun"} < {
        *as_features(read_fields(path, KEYS, "movieId"))["2"]
    }


def test_a_list_of_keys_with_an_index(write):
    assert read_key_list(write("keys.csv", ITEMS.nr.to_csv())) == ["3", "1", "4", "2"]


@pytest.mark.parametrize("header", ["", "item,category_id\n", "nr,category_id\n"])
def test_numbered_categories_are_not_taken_for_the_identifiers(write, header):
    path = write("t.csv", header + "1,2\n3,2\n4,1\n2,1\n")
    assert read_fields(path, KEYS).keys() == {*KEYS}
