import pytest

from trainer.reading.files import kind_of_input


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("Plays.CSV", "pairs"),
        ("s3://bucket/plays.tsv.gz", "pairs"),
        ("https://example.org/plays.parquet?download=1", "pairs"),
        ("matrix.mtx.bz2", "matrix"),
        ("m.npz", "matrix"),
        ("wiki.txt.xz", "text"),
        ("old.csv/corpus", "text"),
        ("-", "text"),
    ],
)
def test_kind_by_suffix(path, kind):
    assert kind_of_input(path) == kind
