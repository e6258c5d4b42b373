"""The HTTP around a model's routes: limits, strict JSON, `/health` and the OpenAPI description."""

import asyncio
import datetime
import difflib
import re
from typing import Any, Literal

import msgspec
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from trainer.errors import InputError
from trainer.server import openapi
from trainer.server.routes import MOST_BYTES, Route
from trainer.server.version import PATHS
from trainer.server.watcher import Watcher
from trainer.web.application import JsonResponse, new_application
from trainer.web.listening import ListenOptions

_UNKNOWN_FIELD = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_LONGEST_SHOWN_NAME = 80


class Health(msgspec.Struct):
    """The status is `stale` if the folder holds what cannot be served, and `problem` says why."""

    status: Literal["ok", "stale"]
    problem: str | None
    kind: str
    version: str | None
    loaded: datetime.datetime
    routes: list[str]


def create_app(watcher: Watcher, options: ListenOptions) -> FastAPI:
    """The application, which answers with whichever version the watcher holds."""
    app = new_application(options, refusal_status=422)
    app.state.watcher = watcher
    # The type of a body changes with the model, so these routes are plain and read their own.
    for path in PATHS:
        app.add_route(path, _answer, methods=["POST"])
    app.add_route("/health", _health)
    app.add_route("/openapi.json", _description)
    app.add_exception_handler(404, _not_found)
    return app


async def _answer(request: Request) -> Response:
    _refuse_query_string(request)
    body = await _read_body(request)
    version, path = request.app.state.watcher.version, request.scope["path"]
    if path not in version.routes:
        offered = ", ".join(version.routes)
        message = f"This model cannot answer {path}. {version.refusals[path]} It answers {offered}."
        raise HTTPException(400, message)
    route = version.routes[path]
    question = _decode(body, route)
    if route.is_quick(question):
        # Requests that came together are then read, answered and sent in three runs, each of which
        # finds its own code and arrays in the processor's cache.
        await asyncio.sleep(0)
        answer = version.answer(path, question)
        await asyncio.sleep(0)
        return JsonResponse(answer)
    return JsonResponse(await run_in_threadpool(version.answer, path, question))


async def _health(request: Request) -> Response:
    _refuse_query_string(request)
    watcher = request.app.state.watcher
    version, problem = watcher.version, watcher.problem
    health = Health(
        status="stale" if problem else "ok",
        problem=problem,
        kind=version.kind,
        version=version.copy.identifier if version.copy else None,
        loaded=version.loaded,
        routes=list(version.routes),
    )
    return JsonResponse(health)


async def _description(request: Request) -> Response:
    _refuse_query_string(request)
    return JsonResponse(openapi.describe(request.app.state.watcher.version.routes, Health))


async def _not_found(request: Request, error: Exception) -> Response:
    offered = ", ".join(request.app.state.watcher.version.routes)
    message = f"There is no such route. POST to {offered}, or GET /health or /openapi.json."
    return JsonResponse({"error": message}, 404)


def _refuse_query_string(request: Request) -> None:
    if request.scope["query_string"]:
        name = next(iter(request.query_params), "")[:_LONGEST_SHOWN_NAME]
        raise InputError(f"The address has the parameter {name!r}. Fields go in a JSON body.")


async def _read_body(request: Request) -> bytes:
    """Reads no further than the limit, whether or not the body's length is declared."""
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
    except ClientDisconnect:
        raise HTTPException(400, "The body is cut off.") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise HTTPException(413, f"A body may have {MOST_BYTES:,} bytes. Send several requests.")


def _decode(body: bytes, route: Route) -> Any:
    """The route's question. The body is JSON, whatever its declared type."""
    try:
        return msgspec.json.decode(body, type=route.question)
    except msgspec.ValidationError as error:
        raise InputError(_explain(error, route.question)) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        example = msgspec.json.encode(route.example).decode()
        raise InputError(f"The body must be JSON in UTF-8, such as {example}. {error}.") from None


def _explain(error: msgspec.ValidationError, question: type[msgspec.Struct]) -> str:
    unknown = _UNKNOWN_FIELD.fullmatch(str(error))
    if not unknown:
        return f"{error}."
    name, fields = unknown[1][:_LONGEST_SHOWN_NAME], question.__struct_fields__
    near = difflib.get_close_matches(name, fields, n=1)
    remedy = f"Did you mean {near[0]!r}?" if near else f"The fields are {', '.join(fields)}."
    return f"There is no field {name!r}. {remedy}"
