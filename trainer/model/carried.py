"""The keys that a model has from an earlier one, and that its own data lacks."""

import msgspec


class Carried(msgspec.Struct, frozen=True):
    """Where such keys stand, for a model's config. They follow those of the data.

    Attributes:
        carried_rows, carried_columns: the position of the first, and that after the last.
    """

    carried_rows: tuple[int, int] = (0, 0)
    carried_columns: tuple[int, int] = (0, 0)

    @property
    def rows(self) -> slice:
        """The positions of the carried rows."""
        return slice(*self.carried_rows)

    @property
    def columns(self) -> slice:
        """The positions of the carried columns."""
        return slice(*self.carried_columns)
