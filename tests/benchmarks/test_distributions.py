import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread


def test_fit_speed(smoke):
    printed = smoke("distributions.fit_speed", "--sizes", 10_001)
    for name in (
        "pylambertw, h, igmm",
        "fit, h, igmm",
        "fit, h, mle",
        "fit, s, igmm",
        "fit, s, mle",
    ):
        assert printed.row(name)[-3:] == pytest.approx([1, 2, 0.1], rel=0.2), name


def test_inference(smoke):
    printed = smoke("distributions.inference", "--samples", 10, "--only", "h", "one-typo")
    for table, intervals in (("fit", 3), ("auto", 3), ("regress", 6)):
        line = re.search(rf"(?m)^{table} .*", printed)[0]
        rejected, warned, failed, *covered = map(float, re.findall(r"([\d.]+)%", line))
        assert max(rejected, warned, failed) <= 20
        assert len(covered) == intervals
        assert np.mean(covered) > 80
    assert printed.row("power one-typo")[1] == 100


def test_intervals(smoke):
    printed = smoke("distributions.intervals", "--samples", 10, "--size", 200)
    covered = [float(share) for share in re.findall(r"([\d.]+)%", printed)]
    assert len(covered) == 24
    assert 85 < np.mean(covered) < 100


def test_picture(smoke, tmp_path):
    smoke("distributions.picture", tmp_path / "family.png")
    assert imread(tmp_path / "family.png").std() > 0


def test_reference_fits_tells_other_samples_from_the_classic_ones(smoke, tmp_path):
    z = np.random.default_rng(0).standard_normal(2000)
    bmi = np.r_[30 + 2 * z * np.exp(0.1 * z), z]
    pd.DataFrame({"bmi": bmi, "sex": np.repeat(["f", "m"], len(z))}).to_csv(tmp_path / "ais.csv")
    pd.DataFrame({"dat": z * np.exp(0.1 * z**2)}).to_csv(tmp_path / "SP500.csv")
    printed = smoke("distributions.reference_fits", tmp_path, status=1)
    assert printed.count("Largest difference") == 4
    assert printed.row("Largest difference from the reference:") == [
        pytest.approx(30 - 21.7352, abs=0.2)
    ]


def test_regression(smoke, tmp_path):
    x, z = np.random.default_rng(0).standard_normal((2, 600))
    pd.DataFrame({"x": x, "y": 3 * x + z}).to_csv(tmp_path / "line.csv", index=False)
    printed = smoke("distributions.regression", tmp_path / "line.csv", "--only", "lambert", "peers")
    ours = re.search(r"lambert \(.*\)", printed)[0]
    truth = 0.5 * np.mean(np.log(2 * np.pi) + z[420:] ** 2)
    assert printed.row(ours)[0] == pytest.approx(truth, abs=0.05)
    assert printed.row("boosting on logs")[0] < printed.row("one Gaussian for all")[0]


def test_speed(smoke):
    printed = smoke("distributions.speed", "--size", 100, "--dtypes", "float64")
    *times, error, _ = printed.row("float64 -0.33 to 5")
    assert error < 1e-14
    assert len(times) == 3
    assert len(printed.row("float64 one set a value")) == 5


def test_bounded_inference(smoke):
    printed = smoke("distributions.bounded_inference", "--samples", 4)
    covered = [float(share) for share in re.findall(r"q[\d.]+ ([\d.]+)%", printed)]
    assert len(covered) == 23
    assert np.mean(covered) > 85


def test_columns(smoke, tmp_path):
    (tmp_path / "columns").mkdir()
    times = np.random.default_rng(0).exponential(100, 400)
    rain = np.where(np.arange(400) % 4 < 2, times, 0)
    pd.DataFrame({"y": rain}).to_csv(tmp_path / "columns/rain.csv", index=False)
    table = pd.DataFrame({"days": times.clip(max=90), "alive": times > 90})
    table.to_csv(tmp_path / "pbc.csv", index=False)
    printed = smoke("distributions.columns", tmp_path, "--only", "rain", "pbc", "--peers", "gamma")
    truth = np.log(0.5) + 0.5 * np.mean(-rain[rain > 0] / 100 - np.log(100))
    assert printed.row("rain") == pytest.approx([1, 1, truth, truth, truth], abs=0.03)
    ours, _, _, theirs, *_ = printed.row("pbc")
    assert [ours, theirs] == pytest.approx([np.median(times)] * 2, rel=0.07)
