"""The JSON under `/api/`. Each module's `add_routes(app, site)` serves some of the page's views.

`about`, `geometry` and `quality` serve every factorization, and `fit` serves a saved fit. Each
other module is named after the feature that it serves, and is imported only if that is there.
"""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query

from trainer.explorer.directory import Directory
from trainer.explorer.options import ExploreOptions
from trainer.queries import Model
from trainer.web.warnings import catching_warnings

SideName = Literal["row", "column"]
Top = Annotated[int, Query(ge=1, le=200)]
Text = Annotated[str, Query(max_length=5000)]
Json = dict[str, Any]
Endpoint = Callable[..., Json]

# A quoted text, which is the user's own, or else the name of a side.
_SIDE_NAME = re.compile(r"""(?<!\w)(?:'.*?'|".*?"|“.*?”)(?!\w)|(?<![\w-])(row|column)\b(?!-)""")


@dataclasses.dataclass(frozen=True)
class Site:
    """What the routes share.

    Attributes:
        rows, columns: find the keys of the two sides. For text, they are one object.
        description: the answer of `/api/model`. `about` fills it, and a feature may add to it.
        views: those of the page's that this model has the data for. Each module adds its own.
    """

    model: Model
    rows: Directory
    columns: Directory
    options: ExploreOptions
    description: Json = dataclasses.field(default_factory=dict)
    views: list[str] = dataclasses.field(default_factory=list)

    def route(self, app: FastAPI, name: str) -> Callable[[Endpoint], Endpoint]:
        """A decorator for `/api/NAME`, whose answer gets the `warnings` that its query logs."""

        def add(endpoint: Endpoint) -> Endpoint:
            @functools.wraps(endpoint)
            def with_warnings(**parameters: Any) -> Json:
                with catching_warnings() as warnings:
                    answer = endpoint(**parameters)
                return {"warnings": [self.in_own_words(text) for text in warnings]} | answer

            app.get(f"/api/{name}")(with_warnings)
            return endpoint

        return add

    def in_own_words(self, message: str) -> str:
        """A message with the table's headings in place of "row" and "column"."""
        nouns = {"row": self.rows.noun, "column": self.columns.noun}
        return _SIDE_NAME.sub(lambda match: nouns[match[1]] if match[1] else match[0], message)

    def directory(self, side: SideName) -> Directory:
        """`rows` for "row", and `columns` for "column"."""
        return self.rows if side == "row" else self.columns


def scored(directory: Directory, pairs: Iterable[tuple[str, float]]) -> list[Json]:
    """`(key, score)` pairs as the page lists them, with their names."""
    return [{**directory.entry(key), "score": score} for key, score in pairs]
