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
    model: Annotated[
        str,
        _weights_help(
            "what to fit: lmf for counts, real for ratings and measurements, or a baseline"
        ),
    ] = "lmf"
    dim: Annotated[
        int,
        _weights_help(
            "the embedding dimension, which is tuned for real values without --range",
            minimum=1,
            maximum=4096,
        ),
    ] = 100
    preset: Annotated[
        Literal["fast", "balanced", "best"],
        _weights_help("the trade-off between training time and quality"),
    ] = "balanced"
    seed: Annotated[
        int,
        _weights_help("the random seed", minimum=0, maximum=2**31 - 1, in_update=True),
    ] = 0
    learning_rate: Annotated[
        float | None,
        _weights_help(
            "the initial learning rate of Adagrad", minimum=1e-9, needs_steps=True, in_update=True
        ),
    ] = None
    prior: Annotated[
        float | None,
        _weights_help(
            "the L2 regularization: the precision of the vectors' Gaussian prior",
            minimum=0,
            needs_steps=True,
        ),
    ] = None
    clip: Annotated[
        float | None,
        _weights_help(
            "clip the gradient of each cell's loss to this size",
            advanced=True,
            minimum=1e-3,
            needs_steps=True,
        ),
    ] = None
    posterior: Annotated[
        bool,
        _weights_help(
            "learn a variational posterior, with a standard deviation for each coordinate",
            needs_steps=True,
        ),
    ] = False
    precision: Annotated[
        Literal["auto", "float32", "bfloat16"],
        _weights_help(
            "the float type of matrix products; auto uses bfloat16 on a GPU that supports it",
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

    title = "likelihood (the defaults depend on --model)"

    skewness: Annotated[
        float | None,
        _weights_help("lmf, real: fix the skewness γ", advanced=True, minimum=-1, maximum=1),
    ] = None
    max_skewness: Annotated[
        float | None,
        _weights_help(
            "lmf on tables, real: the bound on a learned skewness",
            advanced=True,
            minimum=0.001,
            maximum=10,
        ),
    ] = None
    base: Annotated[
        Literal["normal", "student-t"] | None,
        _weights_help("real: the base distribution", advanced=True),
    ] = None
    link: Annotated[
        Literal["auto", "identity", "log"] | None,
        _weights_help(
            "real: whether effects add (identity) or multiply (log); auto chooses on "
            "validation data",
            in_update=True,
        ),
    ] = None
    key_scales: Annotated[
        bool | None,
        _weights_help("real: learn a scale for each row and column (default: yes)", advanced=True),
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
            "lmf on tables: use a probability mass, not a density (default: if all counts are"
            " integers)",
            advanced=True,
        ),
    ] = None
    scale_floor: Annotated[
        float | None, _weights_help("lmf on text: the minimum scale τ", advanced=True, minimum=0)
    ] = None
    literal: Annotated[
        bool | None,
        _weights_help("lmf on text: use the paper's equation 6 as printed", advanced=True),
    ] = None
    shift: Annotated[
        float | None,
        _weights_help(
            "k in the shifted PMI, PMI - log k; for sgns, the number of negative samples; for"
            " svd, 0 factorizes log counts",
            advanced=True,
            minimum=0,
        ),
    ] = None
    smoothing: Annotated[
        float | None,
        _weights_help(
            "context distribution smoothing: raise the contexts' counts to this power",
            advanced=True,
            minimum=0,
            maximum=1,
        ),
    ] = None
    x_max: Annotated[
        float | None,
        _weights_help(
            "glove: the count at which the weighting function reaches 1",
            advanced=True,
            minimum=1e-6,
        ),
    ] = None


class VectorOptions(Options, frozen=True):
    """How the factors θ and β become the vectors that are looked up."""

    title = "vectors"

    vectors: Annotated[
        Literal["word", "context", "sum"] | None,
        Help(
            "text: output the word vectors, the context vectors, or their weighted sum (default)",
            advanced=True,
            text_only=True,
        ),
    ] = None
    context_weight: Annotated[
        float | None,
        Help(
            "text: the context vectors' weight in that sum (default: depends on --model and on"
            " the text's size)",
            advanced=True,
            text_only=True,
        ),
    ] = None
    power: Annotated[
        float | None,
        Help(
            "weight each direction by its singular value to this power (default: depends on "
            "--model; none with --vectors)",
            advanced=True,
            minimum=0,
            maximum=1,
        ),
    ] = None
    spelling: Annotated[
        float | None,
        Help(
            "text: the weight of subword information in a word's vector (default: 1; 0 with"
            " --vectors)",
            advanced=True,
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
            "compute the loss on every empty cell, or on a sample; auto picks the faster",
            advanced=True,
            needs_steps=True,
        ),
    ] = "auto"
    block_size: Annotated[
        int | None,
        _weights_help(
            "the number of rows, and of columns, in a shard (default: chosen from the data)",
            advanced=True,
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
            "the number of passes over the data (default: chosen from the data)",
            minimum=1,
            needs_steps=True,
            in_update=True,
        ),
    ] = None
    holdout: Annotated[
        float,
        _weights_help(
            "hold out this fraction of the cells as a test set",
            minimum=0,
            maximum=0.9,
            metavar="FRACTION",
            needs_steps=True,
        ),
    ] = 0.0
    test_after: Annotated[
        str | None,
        Help(
            "with --time: train on the events before this date, and test on the rest",
            metavar="DATE",
            spell=_spell_date,
        ),
    ] = None
    tune: Annotated[
        Literal["ranking", "likelihood"] | None,
        Help(
            "tables of counts: the objective of hyperparameter tuning (default: depends on "
            "--model)",
            needs_steps=True,
        ),
    ] = None
    strategy: Annotated[
        Literal["auto", "mirrored", "multi-worker", "parameter-server", "tpu"],
        Help("the tf.distribute strategy", needs_steps=True),
    ] = "auto"
    resume: Annotated[
        bool,
        Help(
            "continue an interrupted run from its checkpoint, which is next to --out",
            in_update=True,
        ),
    ] = False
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
        _weights_help("initialize the vectors from this model", metavar="MODEL", needs_steps=True),
    ] = None
    tensorboard: Annotated[
        str | None,
        Help(
            "write TensorBoard logs, with the embedding projector, to this folder",
            metavar="DIR",
            needs_steps=True,
        ),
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
