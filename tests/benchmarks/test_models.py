import pytest

import trainer


def test_models(smoke, stored_counts, sets):
    printed = smoke("models", stored_counts, sets, "--dim", 8, "--models", "glove", "svd")
    for name in ("glove", "svd"):
        similarity, google, msr, *multiplied, _, _ = printed.row(name)
        assert similarity > 0.65
        assert google == msr == pytest.approx(0.2, abs=0.05)
        assert multiplied[0] == multiplied[1] > 0.05


def test_tails(smoke, stored_counts, sets):
    printed = smoke("tails", stored_counts, sets, "--dim", 8, "--variants", "heavy-weighted")
    assert printed.row("heavy-weighted")[0] > 0.65


def test_seeds(smoke, stored_counts, corpus, sets, tmp_path):
    printed = smoke("seeds", stored_counts, sets, "--dim", 8, "--seeds", 0, 1, "--models", "lmf")
    first, second, mean = (printed.row(f"lmf {seed}")[0] for seed in (0, 1, "mean"))
    assert 0.65 < mean == pytest.approx((first + second) / 2, abs=0.001)

    trainer.count_text([corpus], tmp_path / "flat", weighting="flat")
    flags = "--dim", 8, "--seeds", 0, "--models", "lmf", "swivel", "--holdout", 0.2
    printed = smoke("seeds", tmp_path / "flat", sets, *flags)
    assert -30 < printed.row("lmf mean")[0] <= printed.row("lmf, calibrated mean")[0] < 0
    assert "swivel" not in printed
