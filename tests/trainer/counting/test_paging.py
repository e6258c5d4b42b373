"""Arrays that are kept in files, against NumPy's in memory."""

import numpy as np
import psutil
import pytest

from trainer.counting import npy, paging
from trainer.counting.cells import make_cells

pytestmark = pytest.mark.quick

MIB = 2**20
TABLE = np.random.default_rng(0).random((500, 7), np.float32)
CELLS = make_cells(np.arange(500), np.arange(500)[::-1], TABLE[:, 0])


@pytest.fixture(params=[100, MIB], ids=["in a file", "in memory"])
def small_parts(request, monkeypatch):
    monkeypatch.setattr(npy, "PART_ITEMS", 64)
    monkeypatch.setattr(paging, "MOST_BYTES_IN_MEMORY", request.param)


@pytest.mark.parametrize("array", [TABLE, TABLE[:, 1:3], CELLS, CELLS["value"]])
def test_parts_give_what_the_whole_array_does(small_parts, array):
    joined = paging.joined(np.split(array, [0, 3, 3, 200]))
    np.testing.assert_array_equal(joined, array, strict=True)
    positions = np.random.default_rng(0).integers(500, size=90)
    np.testing.assert_array_equal(paging.take(joined, positions), array[positions])
    np.testing.assert_array_equal(paging.sample(joined, 100), array[::5])
    np.testing.assert_array_equal(paging.transformed(np.copy, joined), array)
    assert paging.transformed(np.copy, array[:0]).shape == array[:0].shape


def test_a_change_outlasts_the_release_of_its_page(small_parts):
    joined = paging.joined([TABLE])
    for _, part in paging.in_slices(joined):
        part += 1
    np.testing.assert_array_equal(joined, TABLE + 1)


def test_a_large_array_is_never_all_in_memory(monkeypatch):
    monkeypatch.setattr(paging, "MOST_BYTES_IN_MEMORY", MIB)
    process = psutil.Process()
    before = process.memory_info().rss
    joined = paging.joined(np.ones(MIB // 8) for _ in range(128))
    total, peak = 0, 0
    for _, part in paging.in_slices(joined):
        total += part.sum()
        peak = max(peak, process.memory_info().rss)
    assert total == 16 * MIB
    assert peak - before < 64 * MIB
