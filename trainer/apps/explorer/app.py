"""The page's files, and the JSON that it asks for."""

import dataclasses
import json
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import FastAPI, Query, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from trainer.apps.explorer import plane
from trainer.apps.explorer.directory import Directory, NotFoundError
from trainer.apps.explorer.forecast import forecast
from trainer.apps.explorer.options import ExploreOptions
from trainer.data.reading.labels import read_names
from trainer.errors import InputError
from trainer.model.side import Side
from trainer.query.model import StoredModel
from trainer.query.recommendations import recommend
from trainer.query.summary import outline

SideName = Literal["row", "column"]
Top = Annotated[int, Query(ge=1, le=200)]
Json = dict[str, Any]

_LOOPBACK = ["127.0.0.1", "localhost", "[::1]", "::1"]
# The browser itself then refuses inline scripts, and anything from another host.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(model: StoredModel, options: ExploreOptions) -> FastAPI:
    """The application for one model."""
    app = FastAPI(openapi_url=None)  # FastAPI's own pages would load scripts from the internet.
    directories = _directories(model, options)
    _add_model_routes(app, model, directories)
    _add_geometry_routes(app, model, directories)
    _add_cell_routes(app, model, directories)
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

    return app


def _directories(model: StoredModel, options: ExploreOptions) -> dict[str, Directory]:
    if model.specification.kind.symmetric and (options.names or options.row_names):
        raise InputError("--names and --row-names apply to tables, not to words. Leave them out.")

    rows = Directory(model.rows, _names(model.rows, options.row_names, options))
    if model.specification.kind.symmetric:
        return {"row": rows, "column": rows}
    columns = Directory(model.columns, _names(model.columns, options.names, options))
    return {"row": rows, "column": columns}


def _names(side: Side, path: str | None, options: ExploreOptions) -> dict[int, str]:
    """The display name at each position: the file's, or else the model's own."""
    stored = {position: name for position, name in enumerate(side.names or ()) if name}
    if path is None:
        return stored
    listed = read_names(path, encoding=options.encoding, picked=options.name_columns)
    names = dict(zip(side.find(listed).tolist(), listed.values(), strict=True))
    names.pop(-1, None)
    if not names:
        raise InputError(
            f"{path} names no {side.noun} of the model, such as {side.keys[0]!r}. "
            "Pick its columns with --name-columns ID,NAME."
        )
    return stored | names


def _add_model_routes(app: FastAPI, model: StoredModel, directories: dict[str, Directory]) -> None:
    @app.get("/api/model")
    def describe() -> Json:
        # A metric can be NaN or infinite, which a browser's JSON has no spelling for.
        description = json.loads(
            json.dumps(dataclasses.asdict(model.specification)), parse_constant=lambda name: None
        )
        examples = {side: _example(directory) for side, directory in directories.items()}
        return {
            **description,
            **outline(model),
            "name": model.path.resolve().name,
            "examples": examples,
        }

    @app.get("/api/complete")
    def complete(text: str, side: SideName = "row", top: Top = 8) -> Json:
        return {"matches": directories[side].complete(text, top)}


def _example(directory: Directory) -> Any:
    """A key to show first. The most frequent words are the dullest."""
    side = directory.side
    return directory.entry(side.keys[min(500, len(side) // 3) if side.noun == "word" else 0])


def _add_geometry_routes(
    app: FastAPI, model: StoredModel, directories: dict[str, Directory]
) -> None:
    chance = {side: 1 - model.chance(side) for side in directories}

    def picture(side: str, keys: Sequence[str]) -> Json:
        points, kept = plane.project(model.vectors(keys, side))
        entries = [directories[side].entry(key) for key in keys]
        placed = zip(entries, points.tolist(), strict=True)
        return {"points": [{**entry, "x": x, "y": y} for entry, (x, y) in placed], "kept": kept}

    @app.get("/api/neighbours")
    def neighbours(key: str, side: SideName = "row", top: Top = 20) -> Json:
        directory = directories[side]
        key = directory.resolve(key)
        nearest = model.similar(key, top=top, side=side)
        others = [other for other, _ in nearest]
        results = [{**directory.entry(other), "score": cosine} for other, cosine in nearest]
        deviations = model.cosine_deviations(key, others, side=side)
        if deviations is not None:
            for result, deviation in zip(results, deviations.tolist(), strict=True):
                result["deviation"] = deviation
        return {
            "asked": {"key": directory.entry(key)},
            "frequency": float(model.side(side).frequencies[directory.side.positions[key]]),
            "results": results,
            "chance": chance[side],
            "map": picture(side, [key, *others]),
        }

    @app.get("/api/analogy")
    def analogy(
        a: str, b: str, c: str, method: str = "3cosadd", side: SideName = "row", top: Top = 10
    ) -> Json:
        directory = directories[side]
        a, b, c = map(directory.resolve, (a, b, c))
        answers = model.analogy(a, b, c, top, method, side)
        return {
            "asked": {"a": directory.entry(a), "b": directory.entry(b), "c": directory.entry(c)},
            "results": [{**directory.entry(key), "score": score} for key, score in answers],
            "map": picture(side, [a, b, c, *(key for key, _ in answers[:1])]),
        }


def _add_cell_routes(app: FastAPI, model: StoredModel, directories: dict[str, Directory]) -> None:
    rows, columns = directories["row"], directories["column"]

    @app.get("/api/pair")
    def pair(row: str, column: str) -> Json:
        row, column = rows.resolve(row), columns.resolve(column)
        return {
            "asked": {"row": rows.entry(row), "column": columns.entry(column)},
            "score": float(model.score(row, column)[0]),
            **forecast(model, row, column),
        }

    @app.get("/api/recommend")
    def recommendations(row: str, top: Top = 20) -> Json:
        row = rows.resolve(row)
        seen: list[str] = []
        if model.seen is not None:
            (starts, all_seen), i = model.seen, model.rows.positions[row]
            seen = [model.columns.keys[j] for j in all_seen[starts[i] : starts[i + 1]]]
        scores = model.score(row, seen)
        return {
            "asked": {"row": rows.entry(row)},
            "results": [
                {**columns.entry(key), "score": x} for key, x in recommend(model, row, top)
            ],
            "seen": [
                {**columns.entry(seen[at]), "score": float(scores[at])}
                for at in np.argsort(-scores)[:top]
            ],
            "seen_count": len(seen),
        }
