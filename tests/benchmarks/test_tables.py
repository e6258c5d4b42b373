import numpy as np
import pytest
import scipy.sparse

import trainer
from tests.trainer import tables


@pytest.fixture(scope="module")
def plays(tmp_path_factory):
    """Laid out as Last.fm's file, with enough pairs for validation trials."""
    from benchmarks.tables.lastfm import as_pairs  # it needs implicit, which `make lowest` lacks

    values = tables.plays().values[:150, :80]
    path = tmp_path_factory.mktemp("plays") / "user_artists.dat"
    as_pairs(scipy.sparse.csr_array(values)).to_csv(path, sep="\t", index=False)
    return path


def test_large(smoke):
    printed = smoke("tables.large", "--users", 100, "--items", 400, "--pairs", 1900, "--als", 10, 2)
    (popular,) = printed.row("most popular")
    assert popular > 0.1
    assert printed.row("lambert train")[0] > 0.8 * popular
    assert printed.row("ALS, weighting log, regularization 10.0, alpha 2.0, iterations 15")[0] > 0.1


def test_lastfm(smoke, plays):
    printed = smoke("tables.lastfm", plays, "--dim", 3)
    assert printed.row("lambert train")[0] > printed.row("most popular")[0] + 0.05
    trained, folded = (printed.row(f"30 users, {name}")[0] for name in ("trained", "folded in"))
    assert folded == pytest.approx(trained, abs=0.05)
    assert "ALS, the search of 26 settings" in printed


def test_likelihoods(smoke, plays):
    printed = smoke("tables.likelihoods", plays, "--dim", 3, "--models", "lmf", "poisson")
    assert printed.count("poisson") == 2
    # The counts are far more spread than a Poisson's.
    assert printed.row("poisson")[1] < printed.row("lmf")[1] < 0


def test_response_times(smoke, tmp_path):
    times = np.exp((tables.times().fresh[:40, :45] - 50) / 10)
    np.savetxt(tmp_path / "times.txt", times, delimiter="\t")
    printed = smoke("tables.response_times", tmp_path / "times.txt", "--only", "default")
    _, error, coverage, least_limit, *_ = printed.row("default")
    assert error < 0.7 * printed.row("column medians")[0]
    assert coverage == pytest.approx(0.9, abs=0.06)
    assert least_limit >= 0


def test_calibration(smoke, tmp_path):
    trainer.count_table(tables.plays().values[:300], tmp_path / "counts")
    printed = smoke("calibration", tmp_path / "counts", "--dim", 3, "--preset", "fast")
    assert printed.row("all")[:4] == pytest.approx([90, 90, 99, 99.9], abs=3)
    assert len(printed.row("tenth 10")) == 1 + len(printed.row("largest")) == 9


def test_coverage(smoke):
    printed = smoke("tables.coverage", "--only", "tall-ratings", "--dim", 2, "--preset", "fast")
    for side in ("row", "column", "folded-in row"):
        assert printed.row(side)[0] == pytest.approx(90, abs=4)


def test_ratings(smoke, tmp_path):
    from benchmarks.tables.lastfm import as_pairs

    ratings = np.clip(3 + (tables.times().fresh[:70, :60] - 50) / 6, 1, 5).round()
    as_pairs(scipy.sparse.csr_array(ratings)).to_csv(tmp_path / "all.tsv", sep="\t", index=False)
    error, coverage, outside, _ = smoke(
        "tables.ratings", tmp_path / "all.tsv", "--only", "fast"
    ).row("fast")
    assert error < 0.7 * ratings.std()
    assert coverage == pytest.approx(0.9, abs=0.05)
    assert outside == 0
