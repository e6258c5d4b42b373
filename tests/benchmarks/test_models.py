import pytest


def test_models(smoke, stored_counts, sets):
    printed = smoke("models", stored_counts, sets, "--dim", 8, "--models", "glove", "svd")
    for name in ("glove", "svd"):
        similarity, google, msr, *multiplied, _, _ = printed.row(name)
        assert similarity > 0.65
        assert google == msr == pytest.approx(0.2, abs=0.05)
        assert multiplied[0] == multiplied[1] > 0.05
