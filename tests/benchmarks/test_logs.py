import pandas as pd
import pytest

from benchmarks.tables.shop import COLUMN, ROW, TIME, VALUE
from tests.trainer import shop


def write_invoices(folder):
    headings = {"customer": ROW, "product": COLUMN, "quantity": VALUE, "when": TIME}
    headings["title"] = "Description"
    shop.log().rename(columns=headings).to_csv(folder / "log.csv", index=False)
    return folder / "log.csv"


def test_shop(smoke, tmp_path):
    options = "--test-after", shop.CUT, "--", *shop.TRAINING.split()
    printed = smoke("tables.shop", write_invoices(tmp_path), *options)
    assert printed.row("lambert")[0] == printed.row("trained")[0] > printed.row("popular")[0]


def test_updates(smoke, tmp_path):
    options = "--test-after", shop.CUT, "--days", 2, "--dim", 4
    printed = smoke("tables.updates", write_invoices(tmp_path), *options)
    updated, anew = (printed.row(f"{name}, day 2")[:2] for name in ("updated", "anew"))
    assert updated == pytest.approx(anew, rel=0.1)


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
    printed = smoke("tables.baskets", "--items", 400, "--dim", 4, "--requests", 30)
    assert printed.row("recommend_basket")[-1] >= 0.99


def test_shop_requests(smoke, tmp_path):
    arguments = write_invoices(tmp_path), shop.run().model.path, "--test-after", shop.CUT
    printed = smoke("tables.shop_requests", *arguments, "--basket", 1)
    assert printed.row("lambert audience")[0] > printed.row("heaviest customers")[0]
    assert printed.row("diversity 1")[-1] < printed.row("diversity 0")[-1]
