"""What a command's INPUT is taken for."""

import json
import zipfile

import pytest

import trainer
from tests.trainer.command import run


def count(source, tmp_path, *flags):
    """The exit status of `lambert count`, and what it said."""
    result = run("count", source, *flags, "--out", tmp_path / "counts")
    return result.status, result.err


@pytest.mark.parametrize("name", ["corpus.zip", "plays.csv.zip"])
@pytest.mark.parametrize(("members", "status"), [(["a"], 0), (["a", "__MACOSX/a"], 0), ("ab", 1)])
def test_a_zip_of_several_files_is_refused(tmp_path, name, members, status):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        for member in members:
            archive.writestr(member, "user,item,plays\n" + "ann,abba,1\n" * 9)
    found, said = count(tmp_path / name, tmp_path)
    assert (found, "Unpack it" in said) == (status, bool(status))


def test_a_folder_of_tables_is_a_table(tmp_path):
    (tmp_path / "parts").mkdir()
    for user in ("ann", "bo"):
        (tmp_path / f"parts/{user}.csv").write_text(f"user,item,plays\n{user},abba,3\n")
    status, said = count(tmp_path / "parts", tmp_path)
    assert (status, said.splitlines()[-1]) == (
        0,
        "Counted 2 filled cells in 2 x 1, as a table of counts.",
    )
    turned = trainer.count_table(tmp_path / "parts", columns=["item", "user"])
    assert turned.rows.keys == ["abba"]


REVIEWS = [f"The soup of day {n} was cold and late" for n in range(30)]
SENTENCES = {
    "reviews.tsv": ("Review\tLiked\n" + "".join(f"{review}\t1\n" for review in REVIEWS), "Review"),
    "dated.tsv": ("".join(f"1990\t{review}\n" for review in REVIEWS), "2"),
    "wide.csv": ("a,b,c,speech\n" + "".join(f'1,2,3,"{review}"\n' for review in REVIEWS), "speech"),
    "one.csv": ("text\n" + "".join(f"{review}\n" for review in REVIEWS), "text"),
    "posts.jsonl": ("".join(json.dumps({"id": 1, "t": review}) + "\n" for review in REVIEWS), "t"),
}


@pytest.mark.parametrize("name", SENTENCES)
def test_sentences_are_refused_with_the_flag_that_reads_them(tmp_path, name):
    content, column = SENTENCES[name]
    (tmp_path / name).write_text(content)
    status, said = count(tmp_path / name, tmp_path)
    assert (status, f"--text-column {column}," in said) == (1, True)
    assert count(tmp_path / name, tmp_path, "--text-column", column)[0] == 0
    expected = trainer.count_tokens([review.split() for review in REVIEWS])
    assert trainer.load_counts(tmp_path / "counts").fingerprint == expected.fingerprint


def test_sentences_are_identifiers_for_one_who_insists(tmp_path):
    (tmp_path / "t.tsv").write_text(SENTENCES["reviews.tsv"][0])
    status, said = count(tmp_path / "t.tsv", tmp_path, "--input", "pairs")
    assert (status, "little to learn" in said) == (0, True)


def test_long_titles_that_recur_are_identifiers(tmp_path):
    lines = (f"u{n // 4},The Curious Incident of Dog Number {n % 7},1\n" for n in range(40))
    (tmp_path / "t.csv").write_text("user,title,n\n" + "".join(lines))
    assert count(tmp_path / "t.csv", tmp_path)[0] == 0


def test_columns_or_headings_say_that_a_text_file_holds_pairs(tmp_path):
    pairs = [(n, n % 3, n % 2) for n in range(1, 9)]
    (tmp_path / "r.dat").write_text("".join(f"{i}::0{j}::4::170000000{n}\n" for n, i, j in pairs))
    r_table = "".join(f'"{n}" "{i}" "0{j}" 4\n' for n, i, j in pairs)
    (tmp_path / "r.txt").write_text('"user" "item" "count"\n' + r_table)
    for name, flags in (("r.dat", ["--columns", "1,2,3"]), ("r.txt", [])):
        assert count(tmp_path / name, tmp_path, *flags)[0] == 0
        counts = trainer.load_counts(tmp_path / "counts")
        assert (sorted(counts.columns.keys), counts.to_scipy().sum()) == (["00", "01"], 32)
    assert "--input pairs" in count(tmp_path / "r.dat", tmp_path, "--skip-bad-rows")[1]


def test_people_become_the_rows_unless_columns_says_otherwise(tmp_path):
    (tmp_path / "t.csv").write_text("item_id,user_id,rating\n7,1,5\n")
    assert "are swapped" in count(tmp_path / "t.csv", tmp_path)[1]
    counts = trainer.load_counts(tmp_path / "counts")
    assert (counts.rows.keys, counts.columns.keys) == (["1"], ["7"])
    assert counts.options["headings"] == {"row": "user_id", "column": "item_id", "value": "rating"}
    assert trainer.count_table(tmp_path / "t.csv", columns="item_id,user_id").rows.keys == ["7"]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("movieId,userId", ["1", "2"]),
        ("Stock Code,Customer ID", ["1", "2"]),
        ("item_id,user_tag", ["7", "8"]),
        ("facebook_id,user_id", ["7", "8"]),
    ],
)
def test_a_swap_needs_clear_headings_and_holds_for_every_part(tmp_path, header, rows):
    (tmp_path / "a.csv").write_text(f"{header}\n7,1\n")
    (tmp_path / "b.csv").write_text("8,2\n")
    assert trainer.count_table(tmp_path).rows.keys == rows


def test_baskets_are_refused_with_the_flag_that_reads_them(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c,d\nb\nc,a\nd,b,a\na,c\n")
    status, said = count(tmp_path / "t.csv", tmp_path)
    assert (status, "--input baskets" in said) == (1, True)
    assert (
        "12 filled cells in 5 x 4" in count(tmp_path / "t.csv", tmp_path, "--input", "baskets")[1]
    )
