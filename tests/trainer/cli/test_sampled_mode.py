"""`--mode sampled` scores only some of the empty cells, and reaches the dense mode's quality."""

import numpy as np
import pytest
from scipy import stats

import trainer
from tests.trainer import tables
from tests.trainer.command import lambert

KEYS, RANK = 1000, 3


@pytest.fixture(scope="module")
def planted():
    """`[KEYS, KEYS]` log-rates of a low rank, and counts drawn from them."""
    random = np.random.default_rng(0)
    factors, biases = random.normal(0, 0.6, (KEYS, RANK)), random.normal(0, 0.3, KEYS)
    scores = factors @ factors.T + np.add.outer(biases, biases) - 3.7
    return scores, random.poisson(np.exp(scores))


def as_text(folder, pairs):
    path = folder / "corpus.txt"
    path.write_text("".join(f"k{row} k{column}\n" * count for row, column, count in pairs))
    return path


def as_table(folder, pairs):
    lines = [(f"k{row}", f"k{column}", count) for row, column, count in pairs]
    return tables.write(folder / "plays.csv", lines)


@pytest.mark.parametrize(("write", "epochs"), [(as_text, 15), (as_table, 100)])
def test_it_finds_the_planted_rates_as_the_dense_mode_does(planted, write, epochs, tmp_path):
    scores, counts = planted
    source = write(tmp_path, zip(*counts.nonzero(), counts[counts > 0], strict=True))
    options = f"--dim {RANK} --block-size 250 --preset fast --epochs {epochs} --min-count 1".split()
    rows, columns = np.random.default_rng(1).integers(KEYS, size=(2, 5000))
    found = {}
    for mode in ("dense", "sampled"):
        out = tmp_path / mode
        trained = lambert("train", source, "--out", out, "--mode", mode, *options)
        assert f"in the {mode} mode" in trained.err
        found[mode] = trainer.load(out).score([f"k{n}" for n in rows], [f"k{n}" for n in columns])
    truth = scores[rows, columns]
    dense, sampled = (stats.pearsonr(estimate, truth)[0] for estimate in found.values())
    assert dense > 0.68  # the true biases alone reach about 0.56
    assert sampled > dense - 0.02
    # A sample with the wrong weights would move every rate, and one of every cell would move none.
    gaps = found["sampled"] - found["dense"]
    assert abs(gaps.mean()) < 0.05
    assert gaps.std() > 0.001
