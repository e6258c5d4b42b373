"""The data behind a trained model, to which an update adds."""

import abc
import contextlib
from collections.abc import Iterable
from typing import Any, ClassVar

from trainer.config import Config
from trainer.config.options import Option
from trainer.counting.counts import Counts
from trainer.store import PathLike


class StoredData(abc.ABC):
    """A text's counts lie beside its model, and a table's cells inside it.

    Attributes:
        noun: what a message calls the data.
    """

    noun: ClassVar[str]

    @abc.abstractmethod
    def unused(self, given: Config) -> Iterable[Option]:
        """The given options that are for the other kind of data."""

    @abc.abstractmethod
    def extended(
        self, new: Any, out: PathLike, given: Config
    ) -> contextlib.AbstractContextManager[tuple[Counts, float]]:
        """Gives the counts of the old and the `new` data together, and the new data's share.

        They are kept for the next update of `out` only if the block succeeds.
        """
