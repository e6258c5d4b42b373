"""`lambert fit --network` and `--out`, and `lambert predict` and `info` on what they save."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import tfp_lambert
from tests.trainer import samples
from tests.trainer.command import lambert, refusal

RANDOM = np.random.default_rng(0)


def rate(heat, shop):
    return 3 + 12 * np.abs(heat) + 10 * (shop == "B7")


@pytest.fixture(scope="module")
def streamed(tmp_path_factory):
    """A table of counts that is sorted by them, and eight times as large as what memory holds."""
    folder = tmp_path_factory.mktemp("streamed")
    heat, shop = RANDOM.uniform(-1, 1, 4000), RANDOM.choice(["A1", "B7"], 4000)
    table = pd.DataFrame({"heat": heat, "shop": shop, "sold": RANDOM.poisson(rate(heat, shop))})
    table.sort_values("sold").to_csv(folder / "sales.csv", index=False)
    with (folder / "sales.csv").open("a") as file:
        file.write("0.5,A1,\n")
    flags = ["--column=3", "--on=all", "--network", "--link=identity", "--out", folder / "model"]
    with mock.patch("tfp_lambert.network.sampling.SAMPLE_ROWS", 500):
        return folder / "model", lambert("fit", folder / "sales.csv", *flags, "--json")


def test_a_streamed_network_learns_the_counts(streamed, tmp_path):
    model, printed = streamed
    assert (printed.json()["kept"], printed.json()["size"]) == ("network", 4000)
    assert "Training on all 4,000 rows" in printed.err
    assert "Left out 1 row without a value" in printed.err
    heat, shop = RANDOM.uniform(-1, 1, 1000), RANDOM.choice(["A1", "B7"], 1000)
    truth = stats.poisson(rate(heat, shop))
    new = pd.DataFrame({"sold": truth.rvs(random_state=1), "shop": shop, "heat": heat})
    new.to_csv(tmp_path / "new.csv", index=False)
    lambert("predict", model, tmp_path / "new.csv", "--quantiles=0.99", "--out", tmp_path / "p.csv")
    answers = pd.read_csv(tmp_path / "p.csv")
    assert list(answers) == ["median", "lower", "upper", "q0.99", "log_prob"]
    quantiles = answers.drop(columns="log_prob").to_numpy()
    assert quantiles.dtype == int
    assert np.abs(quantiles - truth.ppf(np.c_[[0.5, 0.05, 0.95, 0.99]]).T).mean() < 0.8
    assert 0 < np.mean(truth.logpmf(new["sold"]) - answers["log_prob"]) < 0.03


def test_info_describes_a_fit_and_other_commands_name_it(streamed):
    model, printed = streamed
    info = lambert("info", model, "--json").json()
    assert (info["holds"], info["fit"], info["target"]) == ("fit", "network", "sold")
    assert info["columns"] == {"heat": "number", "shop": "category"}
    usual = tfp_lambert.load_fit(model).manifest["predictors"]
    assert sorted(usual["shop"]["categories"]) == ["A1", "B7"]
    assert_allclose(list(usual["heat"].values()), [-0.98, 0, 0.98], atol=0.15)
    assert info["held_out"]["linear"] == printed.json()["scores"]["linear"]
    assert "holds a fitted distribution, not a model" in refusal("similar", model, "A1")


def test_each_group_answers_its_own_rows_in_order(tmp_path):
    z = RANDOM.normal(size=(3, 200))
    groups = {"007": np.exp(z[0] / 3), "NA": 5 * np.exp(z[1] / 2), "7": z[2]}
    lines = [f"{group},{x!r}" for group, values in groups.items() for x in values.tolist()]
    (tmp_path / "table.csv").write_text("\n".join(["group,size", *lines]))
    flags = ["--column=size", "--by=group", "--kind=s", "--out", tmp_path / "model"]
    lambert("fit", tmp_path / "table.csv", *flags)
    (tmp_path / "new.csv").write_text("size,group\n1,7\n1,new\n,\n1,NA\n1,007\n")
    printed = lambert("predict", tmp_path / "model", tmp_path / "new.csv", "--level=0.5")
    assert "2 of 5 rows have no answer" in printed.err
    _, seven, new, empty, *others = printed.csv()
    assert new == empty == [""] * 4
    for group, row in zip(("7", "NA", "007"), (seven, *others), strict=True):
        frozen = tfp_lambert.fit(groups[group], "s", support="none").to_scipy()
        expected = [*frozen.ppf([0.5, 0.25, 0.75]), frozen.logpdf(1)]
        assert_allclose(np.array(row, float), expected, rtol=1e-6)


def test_a_line_keeps_its_order_of_dates_and_its_censoring(tmp_path):
    days = pd.date_range("2024-01-01", periods=200)
    life = 100 + np.arange(200) + RANDOM.normal(size=200)
    table = pd.DataFrame(
        {"day": days.strftime("%d/%m/%Y"), "life": life, "alive": [0, 0, 0, 1] * 50}
    )
    table.to_csv(tmp_path / "table.csv", index=False)
    flags = ["--column=life", "--on=all", "--censored=alive", "--kind=s", "--out", tmp_path / "m"]
    lambert("fit", tmp_path / "table.csv", *flags)
    (tmp_path / "new.csv").write_text("day,life,alive\n01/02/2024,120,1\n")
    (answer,) = lambert("predict", tmp_path / "m", tmp_path / "new.csv", "--json").json()
    assert answer["median"] == pytest.approx(131, abs=1)
    assert answer["log_prob"] == pytest.approx(0, abs=1e-3)
    (tmp_path / "new.csv").write_text("date,life\n01/02/2024,120\n")
    assert "no column 'day'" in refusal("predict", tmp_path / "m", tmp_path / "new.csv")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--network"], "--on all"),
        (["--network", "--on=all", "--by=x"], "--by"),
        (["--network", "--on=all", "--kind=s"], "--kind"),
        (["--network", "--on=all"], "at least 30, not 2"),
        (["--out=."], "holds other things"),
    ],
)
def test_what_does_not_apply_is_refused(flags, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("x,y\n1,2\n3,4\n")
    assert cause in refusal("fit", "table.csv", "--column=y", *flags)


def test_each_kind_of_model_refuses_the_others_flags(streamed):
    assert "for fits" in refusal("predict", samples.text_model(), "new.csv", "--quantiles=0.5")
    assert "for factorizations" in refusal("predict", streamed[0], "new.csv", "--if-nonzero")


def flats():
    random = np.random.default_rng(1)
    table = pd.DataFrame(
        {"lift": random.random(90) < 0.5, "floor": random.choice(["1", "2", "G", "B", "M"], 90)}
    )
    return table.assign(
        rent=5 * table["lift"] - 3 * (table["floor"] == "2") + random.normal(size=90)
    )


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_label_means_the_same_however_it_is_typed(form, tmp_path):
    table, model = tmp_path / f"flats.{form}", tmp_path / "model"
    getattr(flats(), f"to_{form}")(table, index=False)
    lambert("fit", table, "--column=rent", "--on=all", "--kind=s", "--out", model)
    new = tmp_path / "new.csv"
    new.write_text("floor,lift\n2,True\n2.0,TRUE\n2,1\n1.0,false\n")
    medians = [row["median"] for row in lambert("predict", model, new, "--json").json()]
    assert medians == pytest.approx([2, 2, 2, 0], abs=0.6)
    typed = tfp_lambert.load_fit(model).predict({"floor": [2.0, 1.0], "lift": [True, False]})
    assert_allclose(typed["median"], medians[2:], rtol=1e-6)
    assert "would replace the table" in refusal("predict", model, new, "--out", new)


def test_all_columns_are_those_that_a_new_row_can_have(tmp_path):
    table = flats().sort_values("rent")
    table = table.assign(No=range(1, 91), flat_id=range(500, 770, 3), unit="EUR", note=None)
    table["flat_id"] = RANDOM.permutation(table["flat_id"])
    table.assign(ref=[f"F{row}" for row in range(90)]).to_csv(tmp_path / "t.csv", index=False)
    printed = lambert("fit", tmp_path / "t.csv", "--column=rent", "--on=all", "--kind=s", "--json")
    assert printed.json()["on"] == ["lift", "floor"]
    assert "the rows' numbers: 'No'" in printed.err
    assert "'flat_id', 'unit', 'note', 'ref'" in printed.err


@pytest.mark.parametrize("flags", [[], ["--network"]])
def test_a_column_made_from_the_values_is_refused(flags, tmp_path):
    table = flats()
    table.assign(rebate=(-0.2 * table["rent"]).round(1)).to_csv(tmp_path / "t.csv", index=False)
    message = refusal("fit", tmp_path / "t.csv", "--column=rent", "--on=all", *flags)
    assert "'rebate' puts 'rent' exactly in order" in message
