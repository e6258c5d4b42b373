"""The JSON under `/api/`. Each module's `add_routes(app, site)` serves some of the page's views.

`about` and `geometry` serve every model. Each other module is named after the feature that it
serves, and is imported only if that feature is there.
"""

import dataclasses
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from fastapi import Query

from trainer.explorer.directory import Directory
from trainer.queries import Model

SideName = Literal["row", "column"]
Top = Annotated[int, Query(ge=1, le=200)]
Text = Annotated[str, Query(max_length=5000)]
Json = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Site:
    """What the routes share.

    Attributes:
        rows, columns: find the keys of the two sides. For text, they are one object.
        description: the answer of `/api/model`. `about` fills it, and a feature may add to it.
    """

    model: Model
    rows: Directory
    columns: Directory
    description: Json = dataclasses.field(default_factory=dict)

    def directory(self, side: SideName) -> Directory:
        """`rows` for "row", and `columns` for "column"."""
        return self.rows if side == "row" else self.columns


def scored(directory: Directory, pairs: Iterable[tuple[str, float]]) -> list[Json]:
    """`(key, score)` pairs as the page lists them, with their names."""
    return [{**directory.entry(key), "score": score} for key, score in pairs]
