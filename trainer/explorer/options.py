"""Options of the explorer."""

import dataclasses

from trainer.errors import InputError
from trainer.options import Options, option


@dataclasses.dataclass(frozen=True)
class ExploreOptions(Options):
    """The flags of `lambert explore`, and the keywords of `explore`."""

    port: int = option(8000, "the port; 0 for any free one", minimum=0, maximum=65535)
    host: str = option(
        "127.0.0.1", "the address to listen on; the page has no login", metavar="ADDRESS"
    )
    names: str | None = option(
        None, "a table of column identifiers and their display names", metavar="FILE"
    )
    row_names: str | None = option(None, "the same for rows", metavar="FILE")
    name_columns: str | None = option(
        None, "the columns of those tables, if not the first two", metavar="ID,NAME"
    )
    encoding: str = option("utf-8", "encoding of those tables")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name_columns is None:
            return
        if not (self.names or self.row_names):
            raise InputError("--name-columns applies to --names and --row-names. Give one of them.")
        if self.name_columns.count(",") != 1:
            raise InputError(f"--name-columns needs ID,NAME, not {self.name_columns!r}.")
