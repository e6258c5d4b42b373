"""The options of the model and of its training. `None` leaves a choice to the likelihood."""

import datetime
import math
import numbers
from typing import Annotated, Any, Literal

import msgspec

from trainer.config.options import Help, Options
from trainer.errors import InputError


def _weights_help(text: str, **more: Any) -> Help:
    return Help(text, decides_weights=True, **more)


class ModelOptions(Options, frozen=True):
    """The model, and how it learns."""

    title = "model"

    # The choices are the names in `trainer.model.likelihoods.LIKELIHOODS`, which checks them.
    model: Annotated[str, _weights_help("the model")] = "lmf"
    dim: Annotated[
        int,
        _weights_help(
            "numbers in a vector; unbounded real values choose their own", minimum=1, maximum=4096
        ),
    ] = 100
    preset: Annotated[
        Literal["fast", "balanced", "best"], _weights_help("time against quality")
    ] = "balanced"
    seed: Annotated[
        int,
        _weights_help(
            "the same seed gives the same vectors", minimum=0, maximum=2**31 - 1, in_update=True
        ),
    ] = 0
    learning_rate: Annotated[
        float | None,
        _weights_help("Adagrad's first rate", minimum=1e-9, needs_steps=True, in_update=True),
    ] = None
    prior: Annotated[
        float | None,
        _weights_help("precision of the vectors' Gaussian prior", minimum=0, needs_steps=True),
    ] = None
    clip: Annotated[
        float | None,
        _weights_help("the steepest that one cell's loss may be", minimum=1e-3, needs_steps=True),
    ] = None
    posterior: Annotated[
        bool,
        _weights_help("learn a standard deviation for every number in a vector", needs_steps=True),
    ] = False
    precision: Annotated[
        Literal["auto", "float32", "bfloat16"],
        _weights_help(
            "of the operands of matrix products; auto takes bfloat16 on a GPU that has it",
            needs_steps=True,
        ),
    ] = "auto"

    def check(self) -> None:
        if self.posterior and self.prior == 0:
            raise InputError("--posterior needs a proper prior. Give a --prior above 0.")


def read_range(given: Any) -> tuple[float, float]:
    """The two ends of a scale, from `LOW,HIGH` or from a pair of numbers."""
    try:
        low, high = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(
            f"--range takes the lowest and the highest value, as in 1,5, not {given!r}."
        )
    return low, high


def _spell_range(given: Any) -> str:
    low, high = read_range(given)
    return f"{low:.15g},{high:.15g}"


class LikelihoodOptions(Options, frozen=True):
    """Each likelihood says which of these it takes, and their defaults."""

    title = "likelihood (defaults: by the model)"

    skewness: Annotated[
        float | None, _weights_help("lmf, real: fix the skewness γ", minimum=-1, maximum=1)
    ] = None
    max_skewness: Annotated[
        float | None,
        _weights_help(
            "lmf on tables, real: the bound on a learned skewness", minimum=0.001, maximum=10
        ),
    ] = None
    base: Annotated[
        Literal["normal", "student-t"] | None, _weights_help("real: the base distribution")
    ] = None
    link: Annotated[
        Literal["auto", "identity", "log"] | None,
        _weights_help(
            "real: whether effects add up or multiply; auto chooses on validation", in_update=True
        ),
    ] = None
    key_scales: Annotated[
        bool | None, _weights_help("real: learn a scale for each row and column (default: yes)")
    ] = None
    range: Annotated[
        str | None,
        _weights_help(
            "real: the ends of a bounded scale, such as 1,5 for ratings",
            metavar="LOW,HIGH",
            spell=_spell_range,
            in_update=True,
        ),
    ] = None
    discrete: Annotated[
        bool | None,
        _weights_help(
            "lmf on tables: a probability mass, not a density (default: if all counts are whole)"
        ),
    ] = None
    scale_floor: Annotated[
        float | None, _weights_help("lmf on text: the least scale τ", minimum=0)
    ] = None
    literal: Annotated[
        bool | None, _weights_help("lmf on text: the paper's equation 6 as printed")
    ] = None
    shift: Annotated[
        float | None,
        _weights_help(
            "k in PMI - log k; for sgns, the negative samples; 0 is svd of log counts", minimum=0
        ),
    ] = None
    smoothing: Annotated[
        float | None,
        _weights_help("raise the contexts' marginals to this power", minimum=0, maximum=1),
    ] = None
    x_max: Annotated[
        float | None, _weights_help("glove: the count from which weights are 1", minimum=1e-6)
    ] = None


class VectorOptions(Options, frozen=True):
    """How the factors θ and β become the vectors that are looked up."""

    title = "vectors"

    vectors: Annotated[
        Literal["word", "context", "sum"] | None,
        Help("text: θ, β, or θ plus a multiple of β (default)", text_only=True),
    ] = None
    context_weight: Annotated[
        float | None, Help("text: that multiple (default: by the model)", text_only=True)
    ] = None
    power: Annotated[
        float | None,
        Help(
            "weigh each direction by its singular value to this power (default: by the model; "
            "none with --vectors)",
            minimum=0,
            maximum=1,
        ),
    ] = None
    spelling: Annotated[
        float | None,
        Help(
            "text: how far to move a word towards those spelled like it (default: 0.7; 0 with "
            "--vectors)",
            minimum=0,
            maximum=10,
            text_only=True,
        ),
    ] = None

    def check(self) -> None:
        if self.context_weight is not None and self.vectors in ("word", "context"):
            raise InputError(f"--context-weight does not apply to --vectors {self.vectors}.")


class ShardOptions(Options, frozen=True):
    """How the matrix is cut for training."""

    title = "shards"

    mode: Annotated[
        Literal["auto", "dense", "sampled"],
        _weights_help(
            "score every empty cell, or a sample of them; auto takes the faster", needs_steps=True
        ),
    ] = "auto"
    block_size: Annotated[
        int | None,
        _weights_help(
            "rows, and columns, in a shard (default: by the data)",
            minimum=2,
            maximum=2**20,
            needs_steps=True,
        ),
    ] = None


def _spell_date(value: Any) -> Any:
    return str(value) if isinstance(value, datetime.date | numbers.Real) else value


class RunOptions(Options, frozen=True):
    """One run of training."""

    title = "run"

    epochs: Annotated[
        int | None,
        _weights_help(
            "passes over the counts (default: by the data)",
            minimum=1,
            needs_steps=True,
            in_update=True,
        ),
    ] = None
    holdout: Annotated[
        float,
        _weights_help(
            "share of the cells to test on",
            minimum=0,
            maximum=0.9,
            metavar="FRACTION",
            needs_steps=True,
        ),
    ] = 0.0
    test_after: Annotated[
        str | None,
        Help(
            "with --time: train on the events before this, and test on the rest",
            metavar="DATE",
            spell=_spell_date,
        ),
    ] = None
    tune: Annotated[
        Literal["ranking", "likelihood"] | None,
        Help(
            "tables of counts: what validation trials maximize (default: by the model)",
            needs_steps=True,
        ),
    ] = None
    strategy: Annotated[
        Literal["auto", "mirrored", "multi-worker", "parameter-server", "tpu"],
        Help("how to use devices and machines", needs_steps=True),
    ] = "auto"
    resume: Annotated[bool, Help("continue from the checkpoint beside --out", in_update=True)] = (
        False
    )
    checkpoint_every: Annotated[
        float,
        Help(
            "time between checkpoints",
            minimum=0,
            metavar="SECONDS",
            needs_steps=True,
            in_update=True,
        ),
    ] = 300.0
    warm_start: Annotated[
        str | None,
        _weights_help("start from this model's vectors", metavar="MODEL", needs_steps=True),
    ] = None
    tensorboard: Annotated[
        str | None, Help("log curves and the projector here", metavar="DIR", needs_steps=True)
    ] = None

    def check(self) -> None:
        if self.test_after and self.holdout:
            raise InputError("--test-after and --holdout both choose the test. Give one of them.")


class Provenance(msgspec.Struct, frozen=True):
    """What a model was trained on, for its manifest.

    Attributes:
        source: the names of the files.
        counts_digest: after an update of text, that of the counts which were left beside it.
    """

    source: list[str] | None = None
    counts_digest: str | None = None
