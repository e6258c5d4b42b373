"""What a command's INPUT is taken for."""

import zipfile

import pytest

import trainer
from trainer.apps.cli.main import main


def count(source, tmp_path, capsys):
    status = main(["count", str(source), "--out", str(tmp_path / "counts")])
    return status, capsys.readouterr().err


@pytest.mark.parametrize("name", ["corpus.zip", "plays.csv.zip"])
@pytest.mark.parametrize(("members", "status"), [(["a"], 0), (["a", "__MACOSX/a"], 0), ("ab", 1)])
def test_a_zip_of_several_files_is_refused(tmp_path, capsys, name, members, status):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        for member in members:
            archive.writestr(member, "user,item,plays\n" + "ann,abba,1\n" * 9)
    found, said = count(tmp_path / name, tmp_path, capsys)
    assert (found, "Unpack it" in said) == (status, bool(status))


def test_a_folder_of_tables_is_a_table(tmp_path, capsys):
    (tmp_path / "parts").mkdir()
    for user in ("ann", "bo"):
        (tmp_path / f"parts/{user}.csv").write_text(f"user,item,plays\n{user},abba,3\n")
    assert count(tmp_path / "parts", tmp_path, capsys) == (
        0,
        "Counted 2 filled cells in 2 x 1, as a table of counts.\n",
    )
    turned = trainer.count_table(tmp_path / "parts", columns=["item", "user"])
    assert turned.rows.keys == ["abba"]


def test_a_table_of_sentences_gets_a_warning(tmp_path, capsys):
    lines = [f"r{n},this is review {n}\n" for n in range(30)]
    (tmp_path / "reviews.csv").write_text("id,text\n" + "".join(lines))
    main(["count", str(tmp_path / "reviews.csv"), "--header", "--out", str(tmp_path / "counts")])
    assert "--input text" in capsys.readouterr().err
