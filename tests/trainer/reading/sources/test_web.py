"""Input from a plain web server on loopback, which cannot send a part of a file."""

import functools
import http.server
import threading

import numpy as np
import pandas as pd
import pytest

from tests.trainer.reading.conftest import read_cells, read_words
from trainer import InputError


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/cut.txt":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Length", "1000")
        self.end_headers()
        self.wfile.write(b"only the start")

    def log_message(self, *_):
        pass


@pytest.fixture
def url(tmp_path):
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_tables(tmp_path, url):
    frame = pd.DataFrame({"user": ["a", "b"], "item": ["x", "y"], "n": [1, 2]})
    for name in ("t.csv", "t.csv.gz", "t.csv.xz", "t.csv.bz2", "t.csv.zip"):
        frame.to_csv(tmp_path / name, index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    for path in tmp_path.iterdir():
        assert read_cells(f"{url}/{path.name}?dl=1") == {("a", "x"): 1, ("b", "y"): 2}
    np.save(tmp_path / "m.npy", np.eye(2))
    assert read_cells(f"{url}/m.npy") == {("0", "0"): 1, ("1", "1"): 1}


@pytest.mark.parametrize("end", ["", "\n"])
@pytest.mark.parametrize("input", ["pairs", "lists"])
def test_a_small_table_is_not_read_past_its_end(write, url, caplog, input, end):
    """aiohttp logs a stack trace for each such read after the first few."""
    write("t.csv", f"1,5\n2,6{end}")
    assert read_cells(f"{url}/t.csv", input=input) == {("1", "5"): 1, ("2", "6"): 1}
    assert not caplog.records


def test_a_corpus_of_many_blocks(write, url):
    text = "the café was cold\n" * 400_000
    write("a.txt", text)
    assert read_words(f"{url}/a.txt") == dict.fromkeys(["the", "café", "was", "cold"], 400_000)


@pytest.mark.parametrize(
    ("name", "message"), [("none.txt", "does not exist"), ("cut.txt", "not completed")]
)
def test_a_failed_download_is_named(url, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_words(f"{url}/{name}")
