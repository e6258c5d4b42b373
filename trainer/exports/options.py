"""Options of an export."""

import dataclasses

from trainer.errors import InputError
from trainer.options import Options, option


@dataclasses.dataclass(frozen=True)
class ExportOptions(Options):
    """The flags of `lambert export`, and the keywords of the Python exports."""

    side: str = option("row", "which vectors", choices=("row", "column"))
    fold_biases: bool = option(
        False, "give factors and biases, so that a row times a column is the model's score"
    )
    max_vocab: int | None = option(None, "only the N most frequent keys", minimum=1)
    replace_spaces: str | None = option(
        None, "write this for each space, tab or line break in a key", metavar="TEXT"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replace_spaces is not None and self.replace_spaces.split() != [self.replace_spaces]:
            raise InputError("--replace-spaces needs text without spaces, such as _.")
