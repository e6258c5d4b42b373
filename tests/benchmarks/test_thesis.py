import numpy as np
import pytest

from benchmarks.thesis.relations import RELATIONS
from tests.trainer import samples


def test_nearest(smoke, tmp_path):
    printed = smoke("thesis.nearest", "--words", 1000, "--out", tmp_path)
    for dim in ("5", "300"):
        formula, simulated, _ = printed.row(dim)
        assert simulated == pytest.approx(formula, abs=0.01)
    assert (tmp_path / "thesis-nearest.png").exists()


def test_relations(smoke, tmp_path):
    factors = samples.text_factors(" ".join(RELATIONS.values()).replace(":", " ").split())
    # Each pair differs in the sign of its first number alone, so all offsets are parallel.
    vectors = factors.rows.vectors
    vectors[:, 0] = 1
    vectors[1::2] = vectors[::2] * np.r_[-1, np.ones(samples.DIM - 1)]
    printed = smoke("thesis.relations", samples.saved(factors), "--out", tmp_path)
    for name in RELATIONS:
        rightly, wrongly = printed.row(name)
        assert rightly == 1
        assert wrongly < 0.5
    assert (tmp_path / "thesis-relations.png").exists()


def test_tables(smoke, corpus, sets):
    printed = smoke("thesis.tables", corpus, sets, "--dim", 8, "--shifts", 0, 1)
    heading, objectives, similarities, analogies = printed.tables
    # A line of 10 words has 17 pairs within 2 places, and each counts both ways.
    assert heading.row("104 words,")[0] == 3000 * 17 * 2
    assert all(0 < deviation < 100 for deviation in objectives.row("1")[::2])
    assert min(similarities.row("1")[::2]) > 0.6
    assert analogies.row("1")[::2] == pytest.approx([20] * 4, abs=5)
