"""An S3 server on loopback, whose requests can be made to fail."""

import io
import itertools
import logging
import os
import socket
import threading
import uuid

import fsspec
import pytest
import s3fs
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server

FAILURE = b"<Error><Code>InternalError</Code><Message>The store has failed</Message></Error>"


class Server:
    """moto's, behind a switch.

    Attributes:
        requests: each one's method and path, since `fail` was last called.
    """

    def __init__(self):
        self._moto = create_backend_app("s3")
        self._lock = threading.Lock()  # moto is not safe across threads, and S3 is
        self.fail(None)
        self.http = make_server("127.0.0.1", 0, self._answer, threaded=True)

    def fail(self, condition, applied=False):
        """Fail where `condition(number, method, path)` holds; if `applied`, after the work."""
        self._condition, self._applied = condition, applied
        self.requests, self._numbers = [], itertools.count()

    def _answer(self, environ, respond):
        request = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        environ["wsgi.input"] = io.BytesIO(self._body(environ))
        with self._lock:
            self.requests.append(request)
            if not (self._condition and self._condition(next(self._numbers), *request)):
                return list(self._moto(environ, respond))
            if self._applied:
                list(self._moto(environ, lambda *_: None))
        respond("500 Internal Server Error", [("Content-Length", str(len(FAILURE)))])
        return [] if request[0] == "HEAD" else [FAILURE]

    @staticmethod
    def _body(environ):
        return environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))


def point_at(patch, port):
    """With these settings the client looks nowhere else, not even for credentials."""
    endpoint = f"http://127.0.0.1:{port}"
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            patch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",  # or the client's retries would hide each fault
    }.items():
        patch.setenv(name, value)
    patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint})
    patch.setattr(s3fs.S3FileSystem, "retries", 1)


@pytest.fixture(scope="session")
def _server():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = Server()
    threading.Thread(target=server.http.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.http.shutdown()


@pytest.fixture
def s3(_server, monkeypatch, tmp_path_factory):
    """The server, with the URL of a new `bucket`, and the empty folder for the `cache` of it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(caches := tmp_path_factory.mktemp("caches")))
    monkeypatch.delenv("LAMBERT_CACHE_GB", raising=False)
    _server.cache = caches / "tfp-lambert"
    point_at(monkeypatch, _server.http.port)
    _server.fail(None)
    _server.bucket = f"s3://{uuid.uuid4().hex}"
    fsspec.filesystem("s3").mkdir(_server.bucket)
    return _server


@pytest.fixture
def unreachable(monkeypatch):
    """The store's address is a port of ours where nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_at(monkeypatch, closed.getsockname()[1])
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture
def other_group():
    """A group that this user may give a file, and that a new file does not get."""
    groups = {12345} if os.getuid() == 0 else set(os.getgroups()) - {os.getgid()}
    if not groups:
        pytest.skip("This user is in only one group")
    return min(groups)
