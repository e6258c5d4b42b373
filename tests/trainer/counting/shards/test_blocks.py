import types

import pytest

from trainer.config.training import ShardOptions
from trainer.counting.kinds import Kind
from trainer.counting.shards.blocks import choose_layout


@pytest.mark.parametrize(
    ("kind", "shape", "filled", "in_xla", "with_kernels"),
    [
        (Kind.TEXT, (32_218, 32_218), 39_000_000, "dense", "sampled"),
        (Kind.TEXT, (32_218, 32_218), 200_000_000, "dense", "dense"),
        (Kind.TEXT, (5_000, 5_000), 200_000, "dense", "dense"),
        (Kind.TEXT, (10**6, 10**6), 91_000_000, "sampled", "sampled"),
        (Kind.COUNTS, (1_892, 17_632), 92_834, "dense", "sampled"),
        (Kind.COUNTS, (943, 1_682), 10_000, "dense", "dense"),
        (Kind.REAL, (300, 500), 150_000, None, None),
    ],
)
def test_auto_goes_by_the_costs_of_the_device(kind, shape, filled, in_xla, with_kernels):
    counts = types.SimpleNamespace(kind=kind, symmetric=kind.symmetric, shape=shape, filled=filled)
    counts.matrices = [counts]
    modes = [choose_layout(counts, ShardOptions(), kernels).mode for kernels in (False, True)]
    assert modes == [in_xla, with_kernels]
