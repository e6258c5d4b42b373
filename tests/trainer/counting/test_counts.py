import gc
import json

import numpy as np
import pytest
import tensorflow as tf

import trainer
from trainer.counting.selection import Selection, is_selected
from trainer.counting.sources import obtain_counts


def test_stored_counts_open_as_they_were(text_counts, tmp_path):
    text_counts.save(tmp_path / "counts")
    stored = trainer.load_counts(tmp_path / "counts")
    assert stored.rows.keys == text_counts.rows.keys
    assert stored.options["window"] == 5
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
def test_temporary_counts_last_as_long_as_any_part_of_them():
    part, _ = trainer.count_tokens([list("abcdef")], min_count=1).split(0.2)
    gc.collect()
    folder = part._files.folder
    assert part.to_scipy().nnz
    del part, _
    gc.collect()
    assert not folder.exists()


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


def test_tensors_draw_the_same_lots_as_arrays():
    selection = Selection(3, 0.25, 1.0)
    rows, columns = selection.salts((300, 200), symmetric=False)
    arguments = rows[:, None], columns, selection.bounds
    chosen = is_selected(*arguments)
    compiled = tf.function(is_selected, jit_compile=True)(*map(tf.constant, arguments))
    np.testing.assert_array_equal(compiled, chosen)
    assert chosen.mean() == pytest.approx(0.75, abs=0.01)
    assert chosen.mean(axis=1).std() == pytest.approx(np.sqrt(0.75 * 0.25 / 200), rel=0.15)


def test_stored_counts_take_no_other_counting_options(text_counts):
    assert obtain_counts(text_counts, None, False, {"window": 5}) is text_counts
    with pytest.raises(trainer.InputError, match="--window does not apply to stored counts"):
        obtain_counts(text_counts, None, False, {"window": 2})


def test_glove_counts_equal_our_own(text_counts, tmp_path):
    matrix = text_counts.to_scipy().tocoo()
    records = np.rec.fromarrays([matrix.row + 1, matrix.col + 1, matrix.data], formats="i4,i4,f8")
    np.random.default_rng(0).permutation(records).tofile(tmp_path / "cooccurrence.bin")
    pairs = zip(text_counts.rows.keys, text_counts.rows.frequencies, strict=True)
    (tmp_path / "vocab.txt").write_text("".join(f"{word} {n:.0f}\n" for word, n in pairs))
    paths = [tmp_path / "cooccurrence.bin", tmp_path / "vocab.txt"]
    imported = obtain_counts(paths, None, False, {"input": "glove", "max_vocab": 50})
    assert imported.rows.keys == text_counts.rows.keys[:50]
    np.testing.assert_allclose(imported.to_scipy().toarray(), matrix.toarray()[:50, :50])
