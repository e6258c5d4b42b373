"""`count_table`, on every kind of source."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import trainer

pytestmark = pytest.mark.quick

MATRIX = np.array([[3, 0, 1, 0], [0, 0, 7, 0], [2, 0, 5, 9]])
CELLS = {(str(i), str(j)): MATRIX[i, j] for i, j in np.argwhere(MATRIX)}


def cells(counts):
    stored = counts.all_cells().tolist()
    return sorted((counts.rows.keys[i], counts.columns.keys[j], value) for i, j, value in stored)


@pytest.fixture
def count(tmp_path):
    def run(text, **options):
        (tmp_path / "table.csv").write_text(text)
        return trainer.count_table(tmp_path / "table.csv", **options)

    return run


def test_every_source_gives_the_same_counts(tmp_path):
    expected = [(*pair, value) for pair, value in CELLS.items()]
    frame, sparse = pd.DataFrame(expected, columns=["a", "b", "n"]), scipy.sparse.csr_array(MATRIX)
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_csv(tmp_path / "t.tsv", index=False, sep="\t")
    frame.to_parquet(tmp_path / "t.parquet")
    scipy.io.mmwrite(tmp_path / "t.mtx", sparse)
    scipy.sparse.save_npz(tmp_path / "t.npz", sparse)
    for source in (frame, sparse, MATRIX, *tmp_path.iterdir()):
        assert cells(trainer.count_table(source)) == expected
    np.savetxt(tmp_path / "t.txt", MATRIX)
    assert cells(trainer.count_table(tmp_path / "t.txt", input="matrix")) == expected


def test_rows_and_columns_have_their_own_keys_and_none_is_dropped(count):
    counts = count("user,item\n7,007\n007,7\n7,1e5\n7,nan\n")
    assert (counts.rows.keys, counts.columns.keys) == (["7", "007"], ["007", "7", "1e5", "nan"])


def test_min_count_is_of_filled_cells():
    assert cells(trainer.count_table(MATRIX, min_count=2)) == [
        ("0", "0", 3),
        ("0", "2", 1),
        ("2", "0", 2),
        ("2", "2", 5),
    ]
    with pytest.raises(trainer.InputError, match="highest count is 3"):
        trainer.count_table(MATRIX, min_count=4)


def test_with_two_columns_each_line_counts_once(count):
    assert cells(count("user,item\na,x\na,x\nb,x\n")) == [("a", "x", 2), ("b", "x", 1)]


def test_a_value_is_not_taken_for_a_missing_identifier(count):
    with pytest.raises(trainer.InputError, match="a column may be missing"):
        count("item,plays\na,3\nb,4\n")
    assert len(cells(count("item,plays\na,3\nb,4\n", columns="1,2"))) == 2


@pytest.mark.parametrize("twins", [("Ann Lee", "Ann\xa0Lee"), ("Bj\xf6rk", "Bjo\u0308rk")])
def test_identifiers_that_look_alike_are_one(twins):
    counts = trainer.count_table(pd.DataFrame({"user": twins, "item": "x"}))
    assert cells(counts) == [(twins[0], "x", 2)]


def test_a_zero_is_an_absent_count_but_a_real_value(count):
    assert cells(count("user,item,n\na,x,0\na,y,2\n")) == [("a", "y", 2)]
    text = "user,item,n\na,x,0\na,y,\na,z,2\na,z,-1\n"
    assert cells(count(text, real=True)) == [("a", "x", 0), ("a", "z", -1), ("a", "z", 2)]


@pytest.mark.parametrize("real", [False, True])
def test_a_repeated_pair_is_never_on_both_sides_of_a_split(count, real):
    lines = [f"u{i},i{j},{n}\n" for n in (1, 2) for i in range(20) for j in range(20)]
    training, test = map(cells, count("".join(lines), real=real).split(0.5))
    assert {value for *_, value in training} == ({1, 2} if real else {3})
    assert not {cell[:2] for cell in training} & {cell[:2] for cell in test}
    assert len(training) + len(test) == (800 if real else 400)
    assert 0.8 < len(training) / len(test) < 1.25
