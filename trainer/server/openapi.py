"""The OpenAPI description of one model's routes, from the types that check and answer them."""

from collections.abc import Mapping
from importlib import metadata
from typing import Any

import msgspec

from trainer.server.routes import MOST_BYTES, Route

Schema = dict[str, Any]


class Error(msgspec.Struct):
    """What is wrong with a request, and the remedy."""

    error: str


def describe(routes: Mapping[str, Route], health: type[msgspec.Struct]) -> dict[str, Any]:
    """The document for these routes, by path, and for `/health`, which gives a `health`."""
    types = [health, Error]
    for route in routes.values():
        types += [route.question, route.result]
    references, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(types, references, strict=True))

    paths = {path: {"post": _operation(path, route, schemas)} for path, route in routes.items()}
    responses = {"200": _response("Which model is served.", schemas[health])}
    paths["/health"] = {"get": {"operationId": "health", "responses": responses}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "lambert serve", "version": metadata.version("tfp-lambert")},
        "paths": paths,
        "components": {"schemas": components},
    }


def _operation(path: str, route: Route, schemas: Mapping[Any, Schema]) -> dict[str, Any]:
    body = {"schema": schemas[route.question], "example": route.example}
    return {
        "operationId": path.removeprefix("/"),
        "description": route.description,
        "requestBody": {"required": True, "content": {"application/json": body}},
        "responses": {
            "200": _response("The answer.", schemas[route.result]),
            "413": _response(f"The body has over {MOST_BYTES:,} bytes.", schemas[Error]),
            "422": _response("A field is unknown, or has a wrong value.", schemas[Error]),
        },
    }


def _response(description: str, schema: Schema) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
