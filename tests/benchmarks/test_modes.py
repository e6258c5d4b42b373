def test_modes(smoke, stored_counts):
    printed = smoke("modes", stored_counts, "--dim", 4, "--steps", 2)
    assert printed.row("dense")[1] == 1
    assert len(printed.row("sampled, kernels")) == 3


def test_pipeline(smoke, stored_counts):
    printed = smoke("pipeline", stored_counts, "--block-size", 31)
    assert min(printed.row(name)[0] for name in ("dense", "sampled", "reading")) > 0


def test_bandwidth(smoke, stored_counts):
    printed = smoke("bandwidth", stored_counts, "--dim", 4, "--megabytes", 1)
    assert printed.row("memory")[1] == printed.row("cache")[2] == 1
    assert min(printed.row(loop)[0] for loop in ("products", "gradients")) > 0
