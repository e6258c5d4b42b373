"""The options of logs, names and features."""

from typing import Annotated

from trainer.config.options import Help, Options


class LogOptions(Options, frozen=True):
    """What a table's model gets beside its cells."""

    title = "logs, names and features"

    half_life: Annotated[
        float | None,
        Help(
            "with --time: the half-life of an event's weight (default: tuned on validation data)",
            minimum=1e-4,
            metavar="DAYS",
            decides_weights=True,
        ),
    ] = None
    names: Annotated[
        str | None,
        Help(
            "a table of item (column) identifiers and their display names",
            metavar="FILE",
            in_update=True,
        ),
    ] = None
    features: Annotated[
        str | None,
        Help(
            "a table of item (column) identifiers and their features: categories, |-separated"
            " tags or text",
            metavar="FILE",
            decides_weights=True,
            in_update=True,
        ),
    ] = None
    row_features: Annotated[
        str | None,
        Help(
            "a table of user (row) identifiers and their features",
            metavar="FILE",
            decides_weights=True,
            in_update=True,
        ),
    ] = None

    @property
    def files(self) -> list[str]:
        """The paths that are given."""
        return [path for path in (self.names, self.features, self.row_features) if path]
