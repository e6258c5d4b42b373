import types

import pytest

from trainer.config.training import ShardOptions
from trainer.counting.kinds import Kind
from trainer.counting.shards.blocks import ACCELERATOR, KERNELS, REMOTE_CPU, XLA, choose_layout


def counts_of(kind, shape, filled):
    counts = types.SimpleNamespace(kind=kind, symmetric=kind.symmetric, shape=shape, filled=filled)
    counts.matrices = [counts]
    return counts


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
    counts = counts_of(kind, shape, filled)
    modes = [choose_layout(counts, ShardOptions(), costs).mode for costs in (XLA, KERNELS)]
    assert modes == [in_xla, with_kernels]


def test_an_accelerator_takes_larger_dense_blocks_and_for_sparser_counts():
    counts = counts_of(Kind.TEXT, (100_000, 100_000), 80_000_000)
    assert choose_layout(counts, ShardOptions(), XLA).mode == "sampled"
    layout = choose_layout(counts, ShardOptions(), ACCELERATOR)
    assert (layout.mode, layout.rows.count, layout.rows.size) == ("dense", 25, 4016)


@pytest.mark.parametrize("costs", [ACCELERATOR, REMOTE_CPU])
def test_a_table_is_sampled_alike_on_every_device(costs):
    counts, options = counts_of(Kind.COUNTS, (600, 400), 20_000), ShardOptions(mode="sampled")
    assert choose_layout(counts, options, costs) == choose_layout(counts, options, KERNELS)
