"""A FastAPI application that checks the Host header, and gives each error as `{"error": ...}`."""

import ipaddress
from collections.abc import Mapping
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from starlette.exceptions import HTTPException

from trainer.errors import InputError
from trainer.web.listening import ListenOptions

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]", "::1")


class JsonResponse(Response):
    """JSON that any parser reads: NaN and the infinities are `null`."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


def new_application(options: ListenOptions, refusal_status: int) -> FastAPI:
    """An application without routes.

    Args:
        refusal_status: the status with which it answers an `InputError`.
    """
    # FastAPI's own pages would load scripts from the internet.
    app = FastAPI(openapi_url=None, default_response_class=JsonResponse)
    if _is_loopback(options.host):
        # Another site could otherwise point its own name at this machine, and read the model.
        names = [*_LOOPBACK_NAMES, options.url_host]
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=names)

    @app.exception_handler(InputError)
    async def refuse(request: Request, error: InputError) -> Response:
        return error_response(str(error), refusal_status)

    @app.exception_handler(HTTPException)
    async def fail(request: Request, error: HTTPException) -> Response:
        return error_response(error.detail, error.status_code, error.headers)

    return app


def error_response(message: str, status: int, headers: Mapping[str, str] | None = None) -> Response:
    """The answer to a request that has failed."""
    return JsonResponse({"error": message}, status, headers)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
