import pytest


def cells(table):
    triples = zip(table.rows, table.columns, table.values, strict=True)
    return [(table.row_keys[i], table.column_keys[j], value) for i, j, value in triples]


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
