import pytest

import trainer


def cells(counts):
    """The stored cells, as `{(row, column): value}`."""
    matrix = counts.to_scipy().tocoo()
    return {
        (counts.rows.keys[row], counts.columns.keys[column]): value
        for row, column, value in zip(matrix.row, matrix.col, matrix.data.tolist(), strict=True)
    }


def read_cells(source, **options):
    return cells(trainer.count_table(source, **options))


def read_words(source, **options):
    """How often each run of characters between spaces stands in a text."""
    counts = trainer.count_text(
        source, min_count=1, window=1, tokenizer="whitespace", keep_case=True, **options
    )
    return dict(zip(counts.rows.keys, counts.rows.frequencies.tolist(), strict=True))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def said(caplog):
    caplog.set_level("INFO", "trainer")
    return caplog
