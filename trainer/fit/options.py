"""Options of the training stage. `None` leaves a choice to the model's recipe."""

import dataclasses
import datetime
import numbers
import os

from trainer.errors import InputError
from trainer.model.likelihoods import LIKELIHOODS
from trainer.options import Options, option
from trainer.store import PathLike


@dataclasses.dataclass(frozen=True)
class ModelOptions(Options):
    """The model, and how it learns."""

    model: str = option("lmf", "the model", choices=LIKELIHOODS)
    dim: int = option(100, "numbers in a vector", minimum=1, maximum=4096)
    preset: str = option("balanced", "time against quality", choices=("fast", "balanced", "best"))
    seed: int = option(0, "the same seed gives the same vectors", minimum=0, maximum=2**31 - 1)
    learning_rate: float | None = option(None, "Adagrad's first rate", minimum=1e-9)
    prior: float | None = option(None, "precision of the vectors' Gaussian prior", minimum=0)
    clip: float | None = option(None, "the steepest that one cell's loss may be", minimum=1e-3)
    posterior: bool = option(False, "learn a standard deviation for every number in a vector")
    precision: str = option(
        "auto",
        "of the operands of matrix products; auto takes bfloat16 on a GPU that has it",
        choices=("auto", "float32", "bfloat16"),
    )


@dataclasses.dataclass(frozen=True)
class VectorOptions(Options):
    """How the factors θ and β become the vectors that are looked up."""

    vectors: str | None = option(
        None, "text: θ, β, or θ plus a multiple of β (default)", choices=("word", "context", "sum")
    )
    context_weight: float | None = option(None, "text: that multiple (default: by the model)")
    power: float | None = option(
        None,
        "weigh each direction by its singular value to this power (default: by the model; none "
        "with --vectors)",
        minimum=0,
        maximum=1,
    )
    spelling: float | None = option(
        None,
        "text: how far to move a word towards those spelled like it (default: 0.7; 0 with "
        "--vectors)",
        minimum=0,
        maximum=10,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.context_weight is not None and self.vectors in ("word", "context"):
            raise InputError(f"--context-weight does not apply to --vectors {self.vectors}.")


@dataclasses.dataclass(frozen=True)
class RunOptions(Options):
    """One run of training."""

    epochs: int | None = option(None, "passes over the counts (default: by the data)", minimum=1)
    holdout: float = option(
        0.0, "share of the cells to test on", minimum=0, maximum=0.9, metavar="FRACTION"
    )
    tune: str | None = option(
        None,
        "tables of counts: what validation trials maximize (default: by the model)",
        choices=("ranking", "likelihood"),
    )
    strategy: str = option(
        "auto",
        "how to use devices and machines",
        choices=("auto", "mirrored", "multi-worker", "parameter-server", "tpu"),
    )
    resume: bool = option(False, "continue from the checkpoint beside --out")
    checkpoint_every: float = option(
        300.0, "time between checkpoints", minimum=0, metavar="SECONDS"
    )
    warm_start: str | None = option(None, "start from this model's vectors", metavar="MODEL")
    tensorboard: str | None = option(None, "log curves and the projector here", metavar="DIR")


@dataclasses.dataclass(frozen=True)
class LogOptions(Options):
    """What a table's model gets beside its cells."""

    test_after: str | None = option(
        None, "with --time: train on the events before this, and test on the rest", metavar="DATE"
    )
    half_life: float | None = option(
        None,
        "with --time: how fast a row's past fades (default: by validation)",
        minimum=1e-4,
        metavar="DAYS",
    )
    names: str | None = option(
        None, "a table of the columns' identifiers, and the names to show", metavar="FILE"
    )
    features: str | None = option(
        None,
        "a table of the columns' identifiers, and their categories, |-separated tags or text",
        metavar="FILE",
    )
    row_features: str | None = option(None, "the same for the rows", metavar="FILE")

    def __post_init__(self) -> None:
        if isinstance(self.test_after, datetime.date | numbers.Real):
            object.__setattr__(self, "test_after", str(self.test_after))
        super().__post_init__()

    @property
    def files(self) -> list[str]:
        return [path for path in (self.names, self.features, self.row_features) if path]


def checkpoint_path(out: PathLike) -> str:
    return os.fspath(out).rstrip("/") + ".checkpoint"
