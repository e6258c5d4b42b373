"""Takes the application that `explore` would serve, to ask it without a server."""

from unittest import mock

from fastapi.testclient import TestClient

import trainer


def app_of(model, **options):
    with mock.patch("uvicorn.Server.run", autospec=True) as run:
        trainer.explorer.explore(model, port=0, **options)
    server = run.call_args.args[0]
    return server.config.app


def client_of(model, **options):
    return TestClient(app_of(model, **options), "http://127.0.0.1")
