"""What an update erases from the data, and must not take over from the earlier model."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Forgotten:
    """The keys of `--forget`. They are in no config, so that nothing stores them.

    Attributes:
        rows: the rows to forget.
        columns: the same identifiers, where the table's columns are people too.
        touched: the columns that the rows have had. One that no other row has goes too.
        sessions: the hashes of the rows' sessions.
    """

    rows: frozenset[str] = frozenset()
    columns: frozenset[str] = frozenset()
    touched: frozenset[str] = frozenset()
    sessions: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.rows)
