def test_step(smoke):
    printed = smoke("step", "--dim", 4, "--words", 2046, "--steps", 2)
    assert min(printed.row(f"bare products, {mode}")[1] for mode in ("graph", "XLA")) == 1
    assert len(printed.row("step, 2,046 words")) == 2
