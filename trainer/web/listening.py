"""Opens a port, and runs an application on it. FastAPI and uvicorn are optional dependencies."""

import socket
from typing import Annotated, Any

from trainer.config.options import Help, Options
from trainer.errors import InputError, import_extra

# A stop waits this long for the requests that are under way.
_SECONDS_TO_FINISH = 5


class ListenOptions(Options, frozen=True):
    """Where a server listens."""

    port: Annotated[int, Help("the port; 0 for any free one", minimum=0, maximum=65535)] = 8000
    host: Annotated[str, Help("the address to listen on; there is no login", metavar="ADDRESS")] = (
        "127.0.0.1"
    )

    def check(self) -> None:
        if not self.host.strip():  # which a socket would take for every address
            raise InputError("--host is empty. Give an address, or leave it out for 127.0.0.1.")

    @property
    def url_host(self) -> str:
        """The host as a URL spells it."""
        return f"[{self.host}]" if ":" in self.host else self.host


def require_libraries(extra: str) -> None:
    """Raises `InputError`, which names this extra, unless FastAPI and uvicorn are installed."""
    import_extra("fastapi", extra)
    import_extra("uvicorn", extra)


def listen(options: ListenOptions) -> socket.socket:
    """A listening socket. Raises `InputError` if the port is taken, or the address is not ours."""
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        reason, _, _ = str(error.strerror).partition(" (")
        raise InputError(
            f"Cannot listen on {options.host}, port {options.port}: {reason}. "
            "Check --host, or try --port 0 for any free port."
        ) from error
    # Without this, a reply's body waits some 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def address_of(listener: socket.socket, options: ListenOptions) -> str:
    """The URL at which a socket of `listen` is reached."""
    return f"http://{options.url_host}:{listener.getsockname()[1]}/"


def run(app: Any, listener: socket.socket) -> None:
    """Answers requests until Ctrl-C or SIGTERM, which it raises again once they are finished."""
    import uvicorn

    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        lifespan="off",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    uvicorn.Server(config).run([listener])
