"""Runs `trainer.serve` in a thread of this process, on loopback."""

import contextlib
import queue
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import httpx
import uvicorn

import trainer


@contextlib.contextmanager
def served(model):
    """Yields a client of the server."""
    run, started = uvicorn.Server.run, queue.Queue()

    def announce_and_run(server, sockets):
        started.put((server, sockets[0].getsockname()))
        run(server, sockets)

    with ThreadPoolExecutor(1) as pool:
        with mock.patch.object(uvicorn.Server, "run", announce_and_run):
            serving = pool.submit(trainer.serve, model, port=0)
            serving.add_done_callback(lambda _: started.put(None))
            server, (host, port) = started.get() or serving.result()
        try:
            assert host == "127.0.0.1"
            with httpx.Client(
                base_url=f"http://{host}:{port}", trust_env=False, verify=False, timeout=60
            ) as client:
                yield client
        finally:
            server.should_exit = True
        serving.result()


def ask(client, route, **question):
    """The answer to a question that must succeed."""
    response = client.post(f"/{route}", json=question)
    assert response.status_code == 200, response.text
    return response.json()


def refused(client, route, status=422, **question):
    """The message for a question that must fail."""
    response = client.post(f"/{route}", json=question)
    assert response.status_code == status, response.text
    return response.json()["error"]


def ranking(answer, key="column"):
    return [(result[key], result["score"]) for result in answer["results"]]
