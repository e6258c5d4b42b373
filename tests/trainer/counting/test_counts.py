"""`Counts`: storing, splitting, and the methods that answer for every layout."""

import gc
import json

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import trainer
from tests.trainer.command import lambert, refusal
from trainer.counting.selection import Selection, is_selected


def test_stored_counts_open_as_they_were(text_counts, tmp_path):
    text_counts.save(tmp_path / "counts")
    stored = trainer.load_counts(tmp_path / "counts")
    assert stored.rows.keys == text_counts.rows.keys
    assert json.loads((tmp_path / "counts/manifest.json").read_text())["options"]["window"] == 5
    assert (stored.to_scipy() != text_counts.to_scipy()).nnz == 0


def test_cut_off_or_newer_counts_are_refused(text_counts, tmp_path):
    text_counts.save(tmp_path / "counts")
    (tmp_path / "counts/shard-00000.npy").write_bytes(b"\x93NUMPY")
    with pytest.raises(trainer.InputError, match="cut off"):
        trainer.load_counts(tmp_path / "counts")
    manifest = tmp_path / "counts/manifest.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "version": 99}))
    with pytest.raises(trainer.InputError, match="newer format"):
        trainer.load_counts(tmp_path / "counts")


@pytest.mark.filterwarnings("error")
def test_temporary_counts_last_as_long_as_any_part_of_them(tmp_path):
    part, _ = trainer.count_tokens([list("abcdef")], min_count=1, scratch=tmp_path).split(0.2)
    gc.collect()
    (manifest,) = tmp_path.rglob("manifest.json")
    assert part.to_scipy().nnz
    del part, _
    gc.collect()
    assert not manifest.parent.exists()


def test_a_split_hides_both_orders_of_a_pair_from_the_cells_and_the_marginals(text_counts):
    training, test = text_counts.split(0.3, seed=1)
    whole, kept, hidden = (part.to_scipy().toarray() for part in (text_counts, training, test))
    np.testing.assert_array_equal(kept + hidden, whole)
    assert not (kept * hidden.T).any()
    assert (hidden > 0).sum() / (whole > 0).sum() == pytest.approx(0.3, abs=0.025)
    np.testing.assert_allclose(training.marginals[0].sums, kept.sum(axis=1))
    assert training.fingerprint != text_counts.split(0.3, seed=2)[0].fingerprint


def test_a_second_split_stays_inside_the_first(text_counts):
    training, _ = text_counts.split(0.3)
    inner, validation = (part.to_scipy() for part in training.split(0.5))
    assert (inner + validation != training.to_scipy()).nnz == 0
    assert validation.nnz / training.to_scipy().nnz == pytest.approx(0.5, abs=0.03)


def test_the_whole_of_a_part_has_every_cell_again(text_counts):
    _, inner_part = text_counts.split(0.3)[0].split(0.5)
    assert inner_part.filled < text_counts.filled
    np.testing.assert_array_equal(inner_part.whole().all_cells(), text_counts.all_cells())
    assert inner_part.whole().fingerprint == text_counts.fingerprint


def test_both_triangles_hold_each_filled_cell_once():
    text = trainer.count_tokens([["a", "a", "a", "b", "b", "c"]], min_count=1, window=1)
    table = trainer.count_table(np.array([[1, 2, 3], [4, 5, 0], [6, 0, 0]]))
    for counts, expected, stored in (
        (text, [[4, 1, 0], [1, 2, 1], [0, 1, 0]], 4),
        (table, [[1, 2, 3], [4, 5, 0], [6, 0, 0]], 6),
    ):
        dense = np.zeros((3, 3))
        for rows, columns, values in counts.both_triangles():
            np.add.at(dense, (rows, columns), values)
        np.testing.assert_array_equal(dense, expected)
        assert len(counts.all_cells()) == stored


def test_a_sample_of_cells_is_spread_over_the_stored_ones(text_counts):
    cells = text_counts.all_cells()
    assert text_counts.stored_cells == pytest.approx(len(cells), abs=len(text_counts.rows) / 2)
    sample = text_counts.sample_cells(500)
    assert 400 < len(sample) <= 500
    assert set(sample.tolist()) < set(cells.tolist())
    assert sample["row"].mean() == pytest.approx(cells["row"].mean(), rel=0.02)


def test_records_are_the_events_of_a_dated_log_and_else_the_cells():
    log = pd.DataFrame({"user": "ann", "item": "tea", "day": ["2020-01-01", "2020-01-02"]})
    dated = trainer.count_table(log, columns="user,item", time="day")
    assert dated.records().tolist() == [(0, 0, 1, 1577836800), (0, 0, 1, 1577923200)]
    assert trainer.count_table(log, columns="user,item").records().tolist() == [(0, 0, 2)]


def test_the_matrices_to_train_on_add_up_to_the_whole():
    frame = pd.DataFrame({"text": ["a b c", "c a", "b b a"], "year": [1990, 1990, 2000]})
    for options, number in (({}, 1), ({"periods": "year"}, 2)):
        counts = trainer.count_text(frame, text_column="text", min_count=1, **options)
        matrices = [matrix.to_scipy().toarray() for matrix in counts.matrices]
        assert len(matrices) == number
        np.testing.assert_allclose(sum(matrices), counts.to_scipy().toarray())


def test_tensors_draw_the_same_lots_as_arrays():
    selection = Selection(3, 0.25, 1.0)
    rows, columns = selection.salts((300, 200), symmetric=False)
    arguments = rows[:, None], columns, selection.bounds
    chosen = is_selected(*arguments)
    compiled = tf.function(is_selected, jit_compile=True)(*map(tf.constant, arguments))
    np.testing.assert_array_equal(compiled, chosen)
    assert chosen.mean() == pytest.approx(0.75, abs=0.01)
    assert chosen.mean(axis=1).std() == pytest.approx(np.sqrt(0.75 * 0.25 / 200), rel=0.15)


def test_stored_counts_take_no_other_counting_options(text_counts, stored_counts, tmp_path):
    lambert("count", stored_counts, "--window", 5, "--out", tmp_path / "same")
    assert trainer.load_counts(tmp_path / "same").fingerprint == text_counts.fingerprint
    message = refusal("count", stored_counts, "--window", 2, "--out", tmp_path / "other")
    assert "--window does not apply to stored counts" in message


def test_glove_counts_equal_our_own(text_counts, tmp_path):
    matrix = text_counts.to_scipy().tocoo()
    records = np.rec.fromarrays([matrix.row + 1, matrix.col + 1, matrix.data], formats="i4,i4,f8")
    np.random.default_rng(0).permutation(records).tofile(tmp_path / "cooccurrence.bin")
    pairs = zip(text_counts.rows.keys, text_counts.rows.frequencies, strict=True)
    (tmp_path / "vocab.txt").write_text("".join(f"{word} {n:.0f}\n" for word, n in pairs))
    paths = [tmp_path / "cooccurrence.bin", tmp_path / "vocab.txt"]
    lambert("count", *paths, "--input", "glove", "--max-vocab", 50, "--out", tmp_path / "counts")
    imported = trainer.load_counts(tmp_path / "counts")
    assert imported.rows.keys == text_counts.rows.keys[:50]
    np.testing.assert_allclose(imported.to_scipy().toarray(), matrix.toarray()[:50, :50])
