"""The page's files, and the JSON that it asks for."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from trainer.errors import InputError
from trainer.explorer.directory import NotFoundError, directories_of
from trainer.explorer.options import ExploreOptions
from trainer.explorer.routes import about, cells, geometry, texts
from trainer.queries import Model

_LOOPBACK = ["127.0.0.1", "localhost", "[::1]", "::1"]
# The browser itself then refuses inline scripts, and anything from another host.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(model: Model, options: ExploreOptions) -> FastAPI:
    """The application for one model."""
    app = FastAPI(openapi_url=None)  # FastAPI's own pages would load scripts from the internet.
    directories = directories_of(model, options)
    for group in (geometry, cells, texts, about):
        group.add_routes(app, model, directories)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    if options.host in _LOOPBACK:
        # Another site could otherwise point its own name at this machine, and read the model.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=_LOOPBACK)

    @app.middleware("http")
    async def add_headers(
        request: Request, respond: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await respond(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(NotFoundError)
    def not_found(request: Request, error: NotFoundError) -> Response:
        content = {"error": str(error), "text": error.text, "suggestions": error.suggestions}
        return JSONResponse(content, 404)

    @app.exception_handler(InputError)
    def refused(request: Request, error: InputError) -> Response:
        return JSONResponse({"error": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        faults = error.errors()
        text = " ".join(f"“{own['loc'][-1]}” cannot be used: {own['msg']}." for own in faults)
        return JSONResponse({"error": text, "detail": jsonable_encoder(faults)}, 422)

    return app
