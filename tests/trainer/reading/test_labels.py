import pytest

from trainer.reading.labels import read_key_list, read_names


@pytest.mark.parametrize("header", ["", "id\tname\turl\n"])
def test_names_with_bare_quotes(tmp_path, header):
    path = tmp_path / "artists.dat"
    path.write_text(header + '01\t"Weird Al" Yankovic\tu\n2\tRoyce da 5\'9"\t\n3\t\tu\n')
    assert read_names(path) == {"01": '"Weird Al" Yankovic', "2": "Royce da 5'9\""}


def test_names_before_identifiers(tmp_path):
    (tmp_path / "names.csv").write_text("Title,movieId\nUp,7\n")
    assert read_names(tmp_path / "names.csv") == {"7": "Up"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("keys.txt", "\ufeff007\r\n\r\nEarth, Wind \r\nNA"),
        ("keys.csv", '007\n"Earth, Wind"\nNA\n'),
        ("keys.tsv", "007\nEarth, Wind\nNA\n"),
        ("keys.tsv", "007\ta\nEarth, Wind\tb\n\t\nNA\tc\n"),
    ],
)
def test_key_lists(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_key_list(tmp_path / name) == ["007", "Earth, Wind", "NA"]
