"""`lambert fit`."""

import dataclasses
import re
import sys
import warnings
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tfp_lambert
from tests.trainer.command import run

Z = np.random.default_rng(0).normal(size=(2, 200))
SAMPLES = {"007": 20 + 3 * Z[0] * np.exp(0.2 * Z[0]), "$a_b^$ <i>": -5 + 0.5 * Z[1]}


@pytest.fixture
def table(tmp_path):
    lines = [f"{group},{x!r},1" for group, xs in SAMPLES.items() for x in xs.tolist()]
    (tmp_path / "table.csv").write_text("\n".join(["group,size,one", *lines, "007,NA,1"]))
    return tmp_path / "table.csv"


@pytest.fixture
def lambert_fit(table):
    def fit(*flags, status=0):
        result = run("fit", table, "--column", "size", *flags)
        assert result.status == status, result.err
        messages = re.sub(r"\ARead values from .*\n", "", result.err)
        return dataclasses.replace(result, err=messages)

    return fit


def test_each_group_is_fitted_beside_a_normal(lambert_fit):
    printed = lambert_fit("--by", "group", "--kind", "s", "--json")
    fits = printed.json()["fits"]
    assert [(fit["group"], fit["missing"]) for fit in fits] == list(
        zip(SAMPLES, [1, 0], strict=True)
    )
    assert printed.err == "Left out 1 missing value.\n"
    for fit, sample in zip(fits, SAMPLES.values(), strict=True):
        normal = stats.norm.logpdf(sample, *stats.norm.fit(sample)).sum()
        assert fit["params"] == tfp_lambert.fit(sample, "s", support="none").params
        assert fit["normal_aic"] == pytest.approx(4 - 2 * normal)
        gain = 2 * (fit["log_likelihood"] - normal)
        assert fit["symmetry_test"]["statistic"] == pytest.approx(gain, abs=1e-4)
    assert [fit["symmetry_test"]["p_value"] < 0.01 for fit in fits] == [True, False]


@pytest.mark.filterwarnings("ignore:The fit is poor")
def test_options_reach_the_fit_and_its_summary(lambert_fit):
    flags = "--kind", "h", "--method", "igmm", "--base", "student-t", "--df", 30, "--level", 0.8
    printed = lambert_fit("--by", "group", *flags).out
    expected = tfp_lambert.fit(
        SAMPLES["007"], "h", "igmm", "student-t", df=30, support="none"
    ).summary(0.8)
    assert printed.startswith(f"size where group is 007\n{expected}\n")
    assert "Symmetry" not in printed


def test_a_spreadsheets_file_gives_the_same_fit(lambert_fit, table):
    expected = lambert_fit("--by", "group").out
    text = table.read_text().replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    table.write_bytes(f"\ufeffMy sizes;;\r\n;;\r\n{text}\r\n".encode())
    assert lambert_fit("--by", "group").out == expected


def test_the_plot_shows_both_fits_and_keeps_names_as_text(lambert_fit, tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        printed = lambert_fit("--by", "group", "--json", "--plot", tmp_path / "fit.svg")
    texts = list(ElementTree.parse(tmp_path / "fit.svg").getroot().itertext())
    assert texts.count("Q-Q plot") == 2
    for fit in printed.json()["fits"]:
        assert f"size where group is {fit['group']}: 200 values" in texts
        assert f"Lambert W ({fit['kind']}), AIC {fit['aic']:,.1f}" in texts
        assert f"normal, AIC {fit['normal_aic']:,.1f}" in texts


def test_a_fit_that_did_not_converge_is_shown_and_fails(lambert_fit, tmp_path):
    printed = lambert_fit("--max-iterations", 1, "--plot", tmp_path / "fit.png", status=1)
    assert "DID NOT CONVERGE" in printed.out
    flags = "--max-iterations", 1, "--kind", "s", "--quantiles", 0.5
    assert "Quantile" not in lambert_fit(*flags, status=1).out
    assert lambert_fit(*flags, "--json", status=1).json()["fits"][0]["quantiles"] == []
    assert "did not converge" in printed.err
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_a_tiny_group_does_not_stop_the_others(lambert_fit, table):
    table.write_text(table.read_text() + "\nsmall,1,1\nsmall,2,1\n")
    printed = lambert_fit("--by", "group", "--json", status=1)
    assert [fit["converged"] for fit in printed.json()["fits"]] == [True, True, False]
    assert "size where group is small: Too few values" in printed.err


def test_a_poor_fit_warns_in_flags_and_the_default_is_right(lambert_fit, table):
    z = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    sample = z * np.exp(0.1 * z**2)
    table.write_text("\n".join(["size", *map(repr, sample.tolist())]))
    printed = lambert_fit("--kind", "s")
    assert printed.err.startswith("warning: size: The fit is poor.")
    assert "better family is --kind h (heavy tails)" in printed.err
    assert "not to be trusted" in printed.out
    assert lambert_fit("--kind", "s", "--json").json()["fits"][0]["warning"] in printed.err

    printed = lambert_fit("--json")
    (fit,), expected = printed.json()["fits"], tfp_lambert.fit(sample, "h")
    assert (printed.err, fit["warning"], fit["kind"]) == ("", None, "h")
    assert fit["comparison"][0] == {"kind": "h", "base": "normal", "aic": expected.aic}
    assert fit["goodness"]["p_value"] == expected.goodness.p_value
    assert fit["symmetry_test"]["p_value"] > 0.9  # the sample is exactly symmetric


def test_quantiles_stand_beside_the_datas_own(lambert_fit):
    flags = "--by", "group", "--quantiles", "0.001, 0.9", "--level", 0.8
    rare, common = lambert_fit(*flags, "--json").json()["fits"][0]["quantiles"]
    expected = [0.9, *tfp_lambert.fit(SAMPLES["007"], support="none").quantile(0.9, 0.8)]
    expected.append(np.quantile(SAMPLES["007"], 0.9))
    assert list(common.values()) == expected
    assert rare["observed"] is None
    line = lambert_fit(*flags).out.split("\n\n")[0].splitlines()[-1]
    assert list(map(float, line.split())) == pytest.approx(expected, abs=0.001)


def test_regression_on_numbers_and_categories(lambert_fit, table, tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    arm = np.where(np.arange(200) % 2, "$a_b^$\x1b[2J", "$")
    sizes = SAMPLES["007"] + 2 * Z[1]
    rows = zip(sizes.tolist(), Z[1].tolist(), arm.tolist(), strict=True)
    table.write_text("\n".join(["size,dose,arm", *(f"{y},{x},{a}" for y, x, a in rows), "1,,$"]))
    expected = tfp_lambert.regress({"dose": Z[1], "arm": arm}, sizes)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        printed = lambert_fit("--on", "dose,arm", "--plot", tmp_path / "fit.svg")
    assert printed.out.startswith(f"size on dose, arm\n{expected}\nLeast squares has AIC")
    assert "\x1b" not in printed.out
    assert printed.err == "Left out 1 incomplete row.\n"
    texts = list(ElementTree.parse(tmp_path / "fit.svg").getroot().itertext())
    assert {"size on dose, arm: 200 values", "Residuals", "Spread", "Q-Q plot"} <= set(texts)

    (fit,) = lambert_fit("--on", "dose,arm", "--json").json()["fits"]
    squares = np.linalg.lstsq(np.c_[np.ones(200), Z[1], arm == "$"], sizes)[1][0]
    assert (fit["params"], fit["p_values"]) == (expected.params, expected.p_values)
    assert fit["normal_aic"] == pytest.approx(8 + 200 * (np.log(2 * np.pi * squares / 200) + 1))


def test_without_matplotlib_the_install_command_is_given(lambert_fit, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    printed = lambert_fit("--plot", tmp_path / "fit.png", status=1)
    assert not printed.out
    assert "[plot]" in printed.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--column", "sise"], "It has 'group', 'size'"),
        (["--column", "group"], "line 202"),
        (["--column", "one"], "constant"),
        (["--level", "95"], "--level"),
        (["--quantiles", "0.5,99"], "not '99'"),
        (["--quantiles", "1%"], "not '1%'"),
        (["--on", "group,"], "between commas"),
        (["--on", "size"], "stands twice"),
        (["--on", "group", "--method", "igmm"], "--method"),
        (["--support", "0"], "two bounds"),
        (["--df", "3"], "student-t"),
        (["--plot", "fit.gif"], ".png"),
        (["--plot", "missing/fit.png"], "does not exist"),
        (["--plot", "fit.png", "--by", "size"], "at most 12 groups"),
    ],
)
def test_a_mistake_gives_one_line(lambert_fit, flags, message):
    printed = lambert_fit(*flags, status=1)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def write(table, **columns):
    pd.DataFrame(columns).to_csv(table, index=False)


def test_groups_take_weights_censoring_and_a_support(lambert_fit, table, tmp_path):
    limits = 24 + 3 * Z[1]
    size, alive = np.minimum(SAMPLES["007"], limits), SAMPLES["007"] > limits
    weights, groups = 1 + np.arange(200) % 3, np.repeat(["a", "b"], 100)
    write(table, size=size, alive=alive, n=weights, group=groups)
    flags = "--by", "group", "--kind", "s", "--weights", "n", "--censored", "alive"
    flags += "--support", "10,", "--quantiles", "0.5", "--json", "--plot", tmp_path / "fit.png"
    fit, _ = lambert_fit(*flags).json()["fits"]
    data = stats.CensoredData.right_censored(
        *(a[:100].repeat(weights[:100]) for a in (size, alive))
    )
    with warnings.catch_warnings(action="ignore"):
        assert fit["params"] == pytest.approx(
            tfp_lambert.fit(data, "s", support=(10, None)).params, rel=1e-3
        )
    curve = stats.ecdf(data).cdf
    assert fit["quantiles"][0]["observed"] == curve.quantiles[curve.probabilities >= 0.5][0]
    assert (fit["support"]["low"], fit["support"]["high"]) == (10, None)


def test_a_group_that_stays_low_keeps_the_columns_bounds(lambert_fit, table, tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    size = np.r_[SAMPLES["007"], (90 + 10 * Z[1]).clip(max=100)]
    write(table, size=size, group=np.repeat(["low", "high"], 200))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        printed = lambert_fit("--by", "group", "--kind", "s", "--plot", tmp_path / "fit.svg")
    assert re.findall("Support: (.*)", printed.out) == [
        "values from 0 to 100.",
        "values from 0 to 100, with a point mass at 100.",
    ]
    texts = ElementTree.parse(tmp_path / "fit.svg").getroot().itertext()
    assert f"point mass of {100 * np.mean(Z[1] > 1):.3g}% at 100" in texts
