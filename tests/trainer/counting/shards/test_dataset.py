import os

import numpy as np
import pytest
import scipy.sparse

import trainer
from trainer.counting.shards.dataset import Order


def reassemble(counts, dataset):
    """The matrix that an epoch's shards add up to, and each row's share of its prior."""
    matrix, shares = np.zeros(np.add(counts.shape, 1)), np.zeros(counts.shape[0] + 1)
    for shard in dataset.as_numpy_iterator():
        rows, columns = (shard[side]["ids"][shard[side]["places"]] for side in ("rows", "columns"))
        np.add.at(matrix, (rows, columns), shard["weight"] * shard["values"])
        for side in ("rows", "columns") if counts.symmetric else ("rows",):
            shares[shard[side]["ids"]] += shard["weight"] * shard[side]["share"]
    assert not matrix[0].any()
    return (matrix + matrix.T if counts.symmetric else matrix)[1:, 1:], shares[1:]


@pytest.mark.parametrize("block_size", [None, 15, 16, 1000])
@pytest.mark.quick
def test_an_epoch_holds_every_cell_and_every_prior_once(text_counts, block_size):
    table = trainer.count_table(scipy.sparse.random_array((70, 33), density=0.2, rng=0))
    for counts in (text_counts, table, text_counts.split(0.3)[0]):
        matrix, shares = reassemble(counts, counts.dataset(block_size=block_size))
        np.testing.assert_allclose(matrix, counts.to_scipy().toarray(), rtol=1e-6)
        np.testing.assert_allclose(shares, 1, rtol=1e-6)


def order(dataset):
    return [(int(s["rows"]["ids"][1]), int(s["columns"]["ids"][1])) for s in dataset]


def test_shapes_are_static_and_each_epoch_has_a_new_order(text_counts):
    dataset = text_counts.dataset(block_size=20)
    assert dataset.element_spec["values"].shape.is_fully_defined()
    first, second = order(dataset), order(dataset)
    assert len(first) == len(dataset) == 21
    assert first != second
    assert sorted(first) == sorted(second)


def test_a_stream_can_be_entered_anywhere_and_shared_by_readers(text_counts):
    dataset = text_counts.dataset(block_size=20)

    def stream(start, **readers):
        return dataset.shards.stream(dataset, Order(7, 22), lambda: start, **readers)

    whole = order(stream(0).take(66))
    assert len(set(whole[:22])) == 21
    assert whole[:22] != whole[22:44]
    assert order(stream(30).take(36)) == whole[30:]
    assert order(stream(30, reader=1, readers=2).take(18)) == whole[31::2]


def test_tens_of_thousands_of_shards_take_one_open_file():
    counts = trainer.count_tokens([[f"w{n}" for n in range(500)]], min_count=1)
    before = len(os.listdir("/dev/fd"))
    shards = counts.dataset(block_size=2).shards
    filled = sum(np.count_nonzero(shards.shard(n, 0)["values"]) for n in range(len(shards)))
    assert len(shards) > 30_000
    assert filled == counts.to_scipy().nnz / 2
    assert len(os.listdir("/dev/fd")) <= before + 1
