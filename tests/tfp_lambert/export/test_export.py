"""`export` and `load_fit`, for the fits of `fit` and `regress`."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy import stats

from tfp_lambert import fit, load_fit, regress

RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(size=300)
X = pd.DataFrame(
    {
        "dose (mg)": RANDOM.uniform(0, 10, 300),
        "class": RANDOM.choice(["a", "b", "ç"], 300),
        "levels": pd.to_datetime(RANDOM.integers(-3e9, 5e9, 300), unit="s"),
    }
)
DAYS = (X["levels"] - pd.Timestamp(0)) / pd.Timedelta(days=1)
Y = (X["dose (mg)"] - 3 * (X["class"] == "b") + 1e-4 * DAYS + Z * np.exp(0.1 * Z)).rename("size")


@pytest.fixture(scope="module")
def line():
    return regress(X, Y, kind="s")


@pytest.fixture(scope="module")
def folder(line, tmp_path_factory):
    path = tmp_path_factory.mktemp("fits") / "line"
    line.export(path)
    return path


def test_the_signatures_of_a_line_take_raw_columns(line, folder):
    signatures, p = tf.saved_model.load(folder).signatures, line.params
    assert p["levels"] == pytest.approx(1e-4, rel=0.1)
    medians = p["intercept"] + p["dose (mg)"] * X["dose (mg)"] + p["levels"] * DAYS
    medians += X["class"].map({"a": 0.0, "b": p["class[b]"], "ç": p["class[ç]"]})
    inputs = {
        "dose__mg_": tf.constant(X["dose (mg)"]),
        "class_": tf.constant(list(X["class"])),
        "levels_": tf.constant([time.isoformat() for time in X["levels"]]),
    }
    errors, levels, size = line.to_scipy(), np.array([0.01, 0.5, 0.9]), tf.constant(Y)
    quantiles = signatures["quantiles"](**inputs, levels=tf.constant(levels))["quantiles"]
    assert_allclose(quantiles, np.add.outer(medians.to_numpy(), errors.ppf(levels)), atol=1e-8)
    assert_allclose(signatures["cdf"](**inputs, size=size)["cdf"], errors.cdf(Y - medians))
    log_prob = signatures["log_prob"](**inputs, size=size)["log_prob"]
    assert_allclose(log_prob, errors.logpdf(Y - medians))
    with pytest.raises(tf.errors.InvalidArgumentError, match="01/02/2024"):
        signatures["cdf"](**inputs | {"levels_": tf.constant(["01/02/2024"] * 300)}, size=size)


def test_a_line_gives_no_answer_for_a_gap_or_a_new_category(line, folder):
    saved, x = load_fit(folder), X[:4].copy()
    x.loc[0, "dose (mg)"], x.loc[1, "class"], x.loc[2, "levels"] = np.nan, "z", pd.NaT
    assert_allclose(saved.predict(x)["median"], [np.nan] * 3 + [line.fitted[3]])
    with pytest.raises(ValueError, match="lacks 'class'"):
        saved.predict(x.drop(columns="class"))


def test_a_column_replaces_an_earlier_fit_and_nothing_else(line, tmp_path):
    result = fit(stats.t(4).rvs(500, random_state=0), "s", base="student-t")
    line.export(tmp_path / "model")
    result.export(tmp_path / "model")
    saved, frozen = load_fit(tmp_path / "model"), result.to_scipy()
    assert_allclose(saved.quantiles([0.001, 0.7]), [frozen.ppf([0.001, 0.7])])
    assert_allclose(saved.cdf([-1.0, np.nan]), [frozen.cdf(-1.0), np.nan])
    (tmp_path / "model" / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="holds other things"):
        line.export(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_sample_of_version_1_keeps_its_answers(tmp_path):
    with tarfile.open(Path(__file__).with_name("version-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    stored = json.loads((tmp_path / "answers.json").read_text("utf-8"))
    answers = load_fit(tmp_path / "model").predict(stored["x"])
    assert_allclose(list(answers.values()), list(stored["answers"].values()), rtol=1e-5)

    (tmp_path / "model" / "saved_model.pb").write_bytes(b"cut")
    with pytest.raises(ValueError, match="cut off"):
        load_fit(tmp_path / "model")
    manifest = tmp_path / "model" / "assets.extra" / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"version": 1', '"version": 99'))
    with pytest.raises(ValueError, match="newer format"):
        load_fit(tmp_path / "model")


def test_the_manifest_has_each_predictors_usual_values(folder):
    usual = load_fit(folder).manifest["predictors"]
    assert usual["class"]["categories"] == X["class"].value_counts().index.tolist()
    doses, dates = (
        X[name].quantile([0.01, 0.5, 0.99], "nearest") for name in ("dose (mg)", "levels")
    )
    assert list(usual["dose (mg)"].values()) == doses.tolist()
    assert list(usual["levels"].values()) == dates.dt.strftime("%Y-%m-%d").tolist()
