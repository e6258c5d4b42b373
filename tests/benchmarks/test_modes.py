def test_modes(smoke, stored_counts):
    printed = smoke("modes", stored_counts, "--dim", 4, "--steps", 2)
    assert printed.row("dense")[1] == 1
    assert len(printed.row("sampled, kernels")) == 3


def test_pipeline(smoke, stored_counts):
    printed = smoke("pipeline", stored_counts, "--block-size", 31)
    assert min(printed.row(name)[0] for name in ("dense", "sampled", "reading")) > 0
