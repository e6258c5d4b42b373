import pytest


def test_counting(smoke, corpus):
    printed = smoke("scale.counting", corpus, "--times", 2)
    words, cells, _, ratio, gigabytes = printed.row("30,000")
    assert (words, ratio) == (104, 1)
    assert 0.02 < gigabytes < 2
    assert cells < printed.row("60,000")[1] <= 104**2


def test_strategies(smoke, stored_counts, sets):
    set_ups = "sampled mode", "mirrored"
    printed = smoke("scale.strategies", stored_counts, sets, "--dim", 8, "--only", *set_ups)
    for name in set_ups:
        likelihood, similarity, *_ = printed.row(name)
        assert -6 < likelihood < 0
        assert similarity > 0.65


def test_vocabulary(smoke):
    printed = smoke("scale.vocabulary", "--words", 20, 40, "--tokens", 50_000, "--dim", 4)
    assert printed.count("dense") == 2
    small, large = printed.row("20"), printed.row("40")
    assert (small[0], large[0]) == (20**2, pytest.approx(40**2, rel=0.01))
    assert large[3] == pytest.approx(large[2] / small[2], abs=0.002)


def test_logs(smoke, tmp_path):
    options = "--keep", tmp_path, "--dim", 8, "--preset", "fast"
    printed = smoke("scale.logs", "--events", 30_000, *options)
    assert len(list(tmp_path.glob("30000-parquet/log/month=*/*.parquet"))) == 364
    _, ratio, _, query_gigabytes = printed.row("30,000")
    assert ratio == 1
    assert 0.02 < query_gigabytes < 1
    assert printed.row("30,000 lambert train") > printed.row("30,000 most popular") > [0]
