"""Times baskets over HTTP beside an empty route, and counts failures while the model is replaced.

    python -m benchmarks.serving MODEL [REPLACEMENT] [--clients 16] [--requests 10000]

The empty route is a bare FastAPI application's, under the same uvicorn settings. Each client keeps
its connection, and asks again as soon as it has an answer. All are sockets in one thread, which
sends prepared bytes: a slower client would add to both times, and so flatter their ratio.
"""

import argparse
import contextlib
import json
import re
import selectors
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
import psutil

import trainer
from benchmarks.processes import LAMBERT
from trainer.cli.output import print_table

ROUNDS = 10  # the routes take turns, so that a busy moment slows them alike
LARGEST_BASKET = 8
SECONDS_TO_REPLACE = 120
EMPTY_SERVER = """
from fastapi import FastAPI
from trainer.web import listening

app, options = FastAPI(), listening.ListenOptions(port=0)

@app.get("/")
async def empty():
    return {}

listener = listening.listen(options)
print(listening.address_of(listener, options), flush=True)
listening.run(app, listener)
"""


class Server(NamedTuple):
    port: int
    process: psutil.Process

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system


class Clients:
    """Connections to one server on loopback."""

    def __init__(self, port: int, count: int) -> None:
        self.selector = selectors.DefaultSelector()
        self.sockets = [socket.create_connection(("127.0.0.1", port)) for _ in range(count)]
        for connection in self.sockets:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self.selector.register(connection, selectors.EVENT_READ)

    def close(self) -> None:
        self.selector.close()
        for connection in self.sockets:
            connection.close()

    def ask(self, requests: list[bytes]) -> list[tuple[float, bytes]]:
        """The seconds and the bytes of each reply, as they came. A lost connection is an error."""
        waiting, replies = iter(requests), []
        started, received = {}, {}

        def send_next(connection: Any) -> None:
            if request := next(waiting, None):
                started[connection], received[connection] = time.perf_counter(), b""
                connection.sendall(request)

        for connection in self.sockets:
            send_next(connection)
        while len(replies) < len(requests):
            for key, _ in self.selector.select():
                connection = key.fileobj
                if not (piece := connection.recv(2**16)):
                    raise ConnectionError("The server dropped a connection.")
                received[connection] += piece
                if is_whole(received[connection]):
                    seconds = time.perf_counter() - started[connection]
                    replies.append((seconds, received[connection]))
                    send_next(connection)
        return replies


def is_whole(reply: bytes) -> bool:
    head, separator, body = reply.partition(b"\r\n\r\n")
    return bool(separator) and len(body) == int(re.search(rb"content-length: (\d+)", head)[1])


def content_of(reply: bytes) -> dict[str, Any]:
    return json.loads(reply.partition(b"\r\n\r\n")[2])


def has_failed(reply: bytes) -> bool:
    return not (reply.startswith(b"HTTP/1.1 200") and "results" in content_of(reply))


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()


def post(path: str, question: dict[str, Any]) -> bytes:
    body = json.dumps(question)
    headers = f"Host: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode()


@contextlib.contextmanager
def running(*command: object) -> Iterator[Server]:
    """Starts a server that prints its address."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(urlsplit(process.stdout.readline()).port, psutil.Process(process.pid))
        finally:
            process.terminate()


def draw_baskets(model: trainer.Model, count: int) -> list[list[str]]:
    """From one to eight items each, which are drawn in proportion to their popularity."""
    random, columns = np.random.default_rng(0), model.columns
    shares = columns.frequencies / columns.frequencies.sum()
    drawn = random.choice(len(columns), (count, LARGEST_BASKET), p=shares)
    sizes = random.integers(1, LARGEST_BASKET + 1, count)
    return [[columns.keys[at] for at in row[:size]] for row, size in zip(drawn, sizes, strict=True)]


def varied_requests(model: trainer.Model, count: int) -> list[bytes]:
    random, requests = np.random.default_rng(1), []
    for basket in draw_baskets(model, count):
        row = model.rows.keys[random.integers(len(model.rows))]
        questions = [
            ("/recommend", {"basket": basket, "top": int(random.integers(1, 50))}),
            ("/recommend", {"basket": [*basket, "no such item"], "diversity": 0.5}),
            ("/recommend", {"basket": dict.fromkeys(basket, 2), "explain": True}),
            ("/recommend", {"row": row, "exclude": basket}),
            ("/recommend", {"row": row, "basket": basket}),
            ("/recommend", {"row": "no such visitor"}),
            ("/similar", {"words": basket}),
        ]
        requests.append(post(*questions[random.integers(len(questions))]))
    return requests


def time_routes(routes: dict[str, tuple[Server, list[bytes]]], clients: int) -> list[list[Any]]:
    """A line of the table for each route. The first is the empty one."""
    seconds = {name: [] for name in routes}
    cpu_seconds = {name: np.zeros(2) for name in routes}  # the server's, and the clients'
    for turn in range(ROUNDS):
        for name, (server, requests) in routes.items():
            with contextlib.closing(Clients(server.port, clients)) as connections:
                cpu_seconds[name] -= server.cpu_seconds(), time.process_time()
                replies = connections.ask(requests[turn::ROUNDS])
                cpu_seconds[name] += server.cpu_seconds(), time.process_time()
            assert all(reply.startswith(b"HTTP/1.1 200") for _, reply in replies), name
            seconds[name] += [took for took, _ in replies]
    empty = np.median(next(iter(seconds.values())))
    lines = []
    for name, times in seconds.items():
        median, slowest = np.quantile(times, [0.5, 0.99])
        cpu_milliseconds = 1000 * cpu_seconds[name] / len(times)
        lines.append([name, 1000 * median, 1000 * slowest, median / empty, *cpu_milliseconds])
    return lines


def across_replacement(
    clients: Clients, requests: list[bytes], link: Path, replacement: Path
) -> list[tuple[float, bytes]]:
    """Points the link elsewhere after a fifth of the requests. They go on until that is served."""

    def loaded() -> str:
        ((_, reply),) = clients.ask([get("/health")])
        return content_of(reply)["loaded"]

    first, fifth = loaded(), len(requests) // 5
    replies = clients.ask(requests[:fifth])
    link.with_name("new-link").symlink_to(replacement)
    link.with_name("new-link").replace(link)
    deadline = time.monotonic() + SECONDS_TO_REPLACE
    replies += clients.ask(requests[fifth:-fifth])
    while loaded() == first:
        assert time.monotonic() < deadline, "The replacement was not taken up."
        replies += clients.ask(requests[:fifth])
    return replies + clients.ask(requests[-fifth:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("replacement", type=Path, nargs="?", help="by default, a copy of the model")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--requests", type=int, default=10_000)
    parser.add_argument("--next", action="store_true", help="also time the next item")
    arguments = parser.parse_args()
    model, count = trainer.load(arguments.model), arguments.requests
    baskets = draw_baskets(model, count)

    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        replacement = arguments.replacement or shutil.copytree(arguments.model, scratch / "copy")
        link = scratch / "model"
        link.symlink_to(arguments.model.resolve())
        bare = stack.enter_context(running(sys.executable, "-c", EMPTY_SERVER))
        ours = stack.enter_context(running(*LAMBERT, "serve", link, "--port", 0))

        routes = {
            "empty route": (bare, [get("/")] * count),
            "basket": (ours, [post("/recommend", {"basket": basket}) for basket in baskets]),
        }
        if arguments.next:
            questions = [{"basket": basket, "next": True} for basket in baskets]
            routes["next item"] = ours, [post("/recommend", question) for question in questions]
        lines = time_routes(routes, arguments.clients)

        requests = varied_requests(model, count)
        clients = stack.enter_context(contextlib.closing(Clients(ours.port, arguments.clients)))
        replies = across_replacement(clients, requests, link, replacement.resolve())

    title = f"{len(model.columns):,} items, {arguments.clients} clients"
    header = [title, "median ms", "99% ms", "ratio", "server CPU ms", "client CPU ms"]
    print_table(header, lines)
    failures = sum(has_failed(reply) for _, reply in replies)
    slowest = 1000 * max(took for took, _ in replies)
    print(f"\nFailures across a replacement: {failures} of {len(replies):,} varied requests")
    print(f"The slowest of those: {slowest:.0f} ms")


if __name__ == "__main__":
    main()
