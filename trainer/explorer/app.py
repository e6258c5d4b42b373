"""The page's files, and the JSON that it asks for."""

import importlib
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from trainer import store
from trainer.errors import InputError
from trainer.explorer.directory import FieldError, directories_of
from trainer.explorer.options import ExploreOptions
from trainer.explorer.routes import Site, about, geometry, quality
from trainer.model.factorization import Factorization
from trainer.model.saved_fit import is_fit, open_fit
from trainer.optional import has_feature
from trainer.queries import Model
from trainer.store.paths import file_name
from trainer.web.application import new_application

# The features that have a module of the same name in `routes`.
_FEATURES = ("text", "usage", "predict", "recommend")
# The browser itself then refuses inline scripts, and anything from another host.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(source: Model | store.PathLike, options: ExploreOptions) -> FastAPI:
    """The application for one model, or for one saved fit."""
    app = new_application(options, refusal_status=400)
    if isinstance(source, Factorization) or not is_fit(source):
        _add_model(app, Model.open(source), options)
    else:
        _add_fit(app, source, options)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.middleware("http")(_add_headers)
    app.exception_handler(RequestValidationError)(_malformed)
    return app


def _add_model(app: FastAPI, model: Model, options: ExploreOptions) -> None:
    site = Site(model, *directories_of(model, options), options)
    about.add_routes(app, site)
    geometry.add_routes(app, site)
    for feature in filter(has_feature, _FEATURES):
        routes = importlib.import_module(f"trainer.explorer.routes.{feature}")
        routes.add_routes(app, site)
    quality.add_routes(app, site)

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        return _refused(error, site.in_own_words(str(error)))


def _add_fit(app: FastAPI, path: store.PathLike, options: ExploreOptions) -> None:
    from trainer.explorer.routes import fit  # imports TensorFlow

    if options.names or options.row_names or options.documents:
        raise InputError("A fit takes no --names, --row-names or --documents. Leave them out.")
    fit.add_routes(app, open_fit(path), file_name(path))
    app.exception_handler(InputError)(lambda request, error: _refused(error, str(error)))


async def _add_headers(
    request: Request, respond: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await respond(request)
    response.headers.update(_HEADERS)
    return response


def _refused(error: InputError, message: str) -> Response:
    """The page offers the suggestions in the one `field` that holds the wrong `text`."""
    if not isinstance(error, FieldError):
        return JSONResponse({"error": message}, 400)
    content = {"field": error.field, "text": error.text, "suggestions": error.suggestions}
    return JSONResponse({"error": message, **content}, 404)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    faults = error.errors()
    sentences = [f"“{fault['loc'][-1]}” cannot be used: {fault['msg']}." for fault in faults]
    return JSONResponse({"error": " ".join(sentences), "detail": jsonable_encoder(faults)}, 422)
