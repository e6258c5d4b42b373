"""The data behind a trained model, to which an update adds."""

import abc
import contextlib
import dataclasses
from collections.abc import Iterable
from typing import Any, ClassVar

from trainer.config import Config
from trainer.config.options import Option
from trainer.counting.counts import Counts
from trainer.counting.forgotten import Forgotten
from trainer.model.record import Withheld
from trainer.store import PathLike


@dataclasses.dataclass(frozen=True)
class Extension:
    """A model's data, with the new data added.

    Attributes:
        counts: of both together; `None` if there is nothing new to learn.
        share: the new data's share of those.
        provenance: what the updated model must record, to be found with them again.
        forgotten: the keys that have been erased from them.
        withheld: a log's later events, if they stay its test and are not among the `counts`.
    """

    counts: Counts | None = None
    share: float = 0.0
    provenance: Config = dataclasses.field(default_factory=Config)
    forgotten: Forgotten = dataclasses.field(default_factory=Forgotten)
    withheld: Withheld | None = None


class StoredData(abc.ABC):
    """A text's counts lie in `MODEL.counts`, and a table's cells in `MODEL.data`.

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
    ) -> contextlib.AbstractContextManager[Extension]:
        """Adds the `new` data, for a block that saves the model `out`.

        The sum is kept for the next update of `out` if, and only if, that model is saved.
        """
