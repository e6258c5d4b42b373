"""Options of the explorer."""

from typing import Annotated

from trainer.config.options import Help
from trainer.errors import InputError
from trainer.web.listening import ListenOptions


class ExploreOptions(ListenOptions, frozen=True):
    """The flags of `lambert explore`, and the keywords of `explore`."""

    names: Annotated[
        str | None, Help("a table of column identifiers and their display names", metavar="FILE")
    ] = None
    row_names: Annotated[
        str | None, Help("a table of row identifiers and their display names", metavar="FILE")
    ] = None
    name_columns: Annotated[
        str | None, Help("the columns of those tables, if not the first two", metavar="ID,NAME")
    ] = None
    documents: Annotated[
        str | None,
        Help("texts to search, one a line, or a folder of `lambert index`", metavar="FILE"),
    ] = None
    encoding: Annotated[str, Help("encoding of those files")] = "utf-8"

    def check(self) -> None:
        super().check()
        if self.name_columns is None:
            return
        if not (self.names or self.row_names):
            raise InputError("--name-columns applies to --names and --row-names. Give one of them.")
        if self.name_columns.count(",") != 1:
            raise InputError(f"--name-columns needs ID,NAME, not {self.name_columns!r}.")
