"""A local web page for browsing a model. See docs/explorer.md."""

import logging
import socket
from typing import Any

from trainer import store
from trainer.errors import InputError, import_extra
from trainer.explorer.options import ExploreOptions
from trainer.queries import Model

__all__ = ["explore"]

logger = logging.getLogger(__name__)


def explore(model: Model | store.PathLike, **options: Any) -> None:
    """Prints the page's address, and serves the page until it is interrupted.

    Args:
        model: a loaded model, or its path.
        **options: the fields of `ExploreOptions`, such as `port`.
    """
    settings = ExploreOptions.parse(options)
    import_extra("fastapi", "explore")
    uvicorn = import_extra("uvicorn", "explore")
    from trainer.explorer.app import create_app

    app = create_app(Model.open(model), settings)
    with _listen(settings.host, settings.port) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        port = listener.getsockname()[1]
        print(f"http://{host}:{port}/", flush=True)
        logger.info("Open that address in a browser. Ctrl-C stops the server.")
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason, _, _ = str(error.strerror).partition(" (")
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Try --port 0 for any free port."
        ) from error
    # Without this, a reply's body waits some 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
