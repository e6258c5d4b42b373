"""The JSON under `/api/`. Each module's `add_routes` serves some of the page's views."""

from typing import Annotated, Any, Literal

from fastapi import Query

SideName = Literal["row", "column"]
Top = Annotated[int, Query(ge=1, le=200)]
Text = Annotated[str, Query(max_length=5000)]
Json = dict[str, Any]
