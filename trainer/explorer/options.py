"""Options of the explorer."""

from typing import Annotated

from trainer.config.options import Help, Options
from trainer.errors import InputError


class ExploreOptions(Options, frozen=True):
    """The flags of `lambert explore`, and the keywords of `explore`."""

    port: Annotated[int, Help("the port; 0 for any free one", minimum=0, maximum=65535)] = 8000
    host: Annotated[
        str, Help("the address to listen on; the page has no login", metavar="ADDRESS")
    ] = "127.0.0.1"
    names: Annotated[
        str | None, Help("a table of column identifiers and their display names", metavar="FILE")
    ] = None
    row_names: Annotated[str | None, Help("the same for rows", metavar="FILE")] = None
    name_columns: Annotated[
        str | None, Help("the columns of those tables, if not the first two", metavar="ID,NAME")
    ] = None
    encoding: Annotated[str, Help("encoding of those tables")] = "utf-8"

    def check(self) -> None:
        if self.name_columns is None:
            return
        if not (self.names or self.row_names):
            raise InputError("--name-columns applies to --names and --row-names. Give one of them.")
        if self.name_columns.count(",") != 1:
            raise InputError(f"--name-columns needs ID,NAME, not {self.name_columns!r}.")
