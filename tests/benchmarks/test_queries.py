from tests.trainer import samples


def test_queries(smoke):
    printed = smoke("queries", samples.text_model(), "--vectors", 200, "--dim", 8)
    for name in ("lambert similar", "lambert analogy", "page, unknown word", "page, pair"):
        _, median, longest, *_ = printed.row(name)
        assert median <= longest
