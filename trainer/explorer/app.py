"""The page's files, and the JSON that it asks for."""

import importlib
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from trainer.explorer.directory import NotFoundError, directories_of
from trainer.explorer.options import ExploreOptions
from trainer.explorer.routes import Site, about, geometry
from trainer.optional import has_feature
from trainer.queries import Model
from trainer.web.application import new_application

# The features that have a module of the same name in `routes`.
_FEATURES = ("text", "usage", "predict", "recommend")
# The browser itself then refuses inline scripts, and anything from another host.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(model: Model, options: ExploreOptions) -> FastAPI:
    """The application for one model."""
    app = new_application(options, refusal_status=400)
    site = Site(model, *directories_of(model, options))
    about.add_routes(app, site)
    geometry.add_routes(app, site)
    for feature in filter(has_feature, _FEATURES):
        routes = importlib.import_module(f"trainer.explorer.routes.{feature}")
        routes.add_routes(app, site)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.middleware("http")(_add_headers)
    app.exception_handler(NotFoundError)(_not_found)
    app.exception_handler(RequestValidationError)(_malformed)
    return app


async def _add_headers(
    request: Request, respond: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await respond(request)
    response.headers.update(_HEADERS)
    return response


def _not_found(request: Request, error: NotFoundError) -> Response:
    content = {"error": str(error), "text": error.text, "suggestions": error.suggestions}
    return JSONResponse(content, 404)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    faults = error.errors()
    sentences = [f"“{fault['loc'][-1]}” cannot be used: {fault['msg']}." for fault in faults]
    return JSONResponse({"error": " ".join(sentences), "detail": jsonable_encoder(faults)}, 422)
