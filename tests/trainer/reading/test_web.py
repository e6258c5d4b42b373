"""Input from a plain web server on loopback, which cannot send a part of a file."""

import functools
import http.server
import threading

import numpy as np
import pandas as pd
import pytest

from tests.trainer.reading.conftest import cells
from trainer.errors import InputError
from trainer.reading.tables import read_table
from trainer.reading.text import text_pieces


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
        assert cells(read_table(f"{url}/{path.name}?dl=1")) == [("a", "x", 1), ("b", "y", 2)]
    np.save(tmp_path / "m.npy", np.eye(2))
    assert cells(read_table(f"{url}/m.npy")) == [("0", "0", 1), ("1", "1", 1)]


def test_a_corpus_of_many_blocks(write, url):
    text = "the café was cold\n" * 400_000
    write("a.txt", text)
    assert "".join(text_pieces([f"{url}/a.txt"], "utf-8", False)) == text + "\n"


@pytest.mark.parametrize(
    ("name", "message"), [("none.txt", "does not exist"), ("cut.txt", "not completed")]
)
def test_a_failed_download_is_named(url, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        list(text_pieces([f"{url}/{name}"], "utf-8", False))
