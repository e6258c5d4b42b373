import pandas as pd
import pytest

from benchmarks.tables.shop import COLUMN, ROW, TIME, VALUE
from tests.trainer import shop


def test_shop(smoke, tmp_path):
    headings = {"customer": ROW, "product": COLUMN, "quantity": VALUE, "when": TIME}
    shop.log().rename(columns=headings).to_csv(tmp_path / "log.csv", index=False)
    options = "--test-after", shop.CUT, "--", *shop.TRAINING.split()
    printed = smoke("tables.shop", tmp_path / "log.csv", *options)
    trained, updated = (printed.row(name)[:2] for name in ("trained", "updated with it"))
    assert updated == pytest.approx(trained, rel=0.1)
    assert printed.row("lambert")[0] == trained[0] > printed.row("popular")[0]


def test_new_items(smoke, tmp_path):
    saves = shop.log()[["customer", "product"]].set_axis(["user", "article"], axis=1)
    saves["article"] = saves["article"].str[1:]
    articles = saves["article"].unique()
    tags = pd.DataFrame({"article": articles, "tags": [shop.aisle_of(f"p{x}") for x in articles]})
    for name, frame in (("saves", saves), ("tags", tags)):
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    files = tmp_path / "saves.csv", tmp_path / "tags.csv"
    printed = smoke("tables.new_items", *files, "--", *shop.TRAINING.split())
    assert printed.row("lambert train")[0] > 0.85 * printed.row("TF-IDF cosines")[0] > 0.4


def test_baskets(smoke):
    printed = smoke("tables.baskets", "--users", 150, "--items", 400, "--pairs", 2500, "--dim", 4)
    same, all_baskets = printed.row("The same lists:")
    assert same >= 0.98 * all_baskets
