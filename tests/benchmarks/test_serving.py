from tests.trainer import samples


def test_serving(smoke):
    printed = smoke("serving", samples.table_model(), "--requests", 50, "--clients", 2)
    (empty, *_), (median, _, ratio, *_) = printed.row("empty route"), printed.row("basket")
    assert abs(ratio * empty / median - 1) < 0.05
    failures, requests = printed.row("Failures across a replacement:")
    assert requests >= 50
    assert failures == 0
