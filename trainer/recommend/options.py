"""The options of logs, names and features."""

from typing import Annotated

from trainer.config.options import Help, Options


class LogOptions(Options, frozen=True):
    """What a table's model gets beside its cells."""

    title = "logs, names and features"

    half_life: Annotated[
        float | None,
        Help(
            "with --time: how fast a row's past fades (default: by validation)",
            minimum=1e-4,
            metavar="DAYS",
            decides_weights=True,
        ),
    ] = None
    names: Annotated[
        str | None,
        Help(
            "a table of the columns' identifiers, and the names to show",
            metavar="FILE",
            in_update=True,
        ),
    ] = None
    features: Annotated[
        str | None,
        Help(
            "a table of the columns' identifiers, and their categories, |-separated tags or text",
            metavar="FILE",
            decides_weights=True,
            in_update=True,
        ),
    ] = None
    row_features: Annotated[
        str | None,
        Help("the same for the rows", metavar="FILE", decides_weights=True, in_update=True),
    ] = None

    @property
    def files(self) -> list[str]:
        """The paths that are given."""
        return [path for path in (self.names, self.features, self.row_features) if path]
