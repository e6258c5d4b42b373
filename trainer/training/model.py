"""The Keras model."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import keras
import numpy as np
import tensorflow as tf

from trainer.counting.counts import Counts
from trainer.errors import InputError, TrainingError
from trainer.likelihoods import find_likelihood
from trainer.likelihoods.options import LikelihoodOptions
from trainer.options import flag, split_options
from trainer.saved.factors import Factors
from trainer.saved.writer import save
from trainer.shards.dataset import Shard, Shards
from trainer.storage import PathLike
from trainer.training.callbacks import Measure, Progress, Record
from trainer.training.memory import check_memory
from trainer.training.optimizer import RowAdagrad, decay
from trainer.training.options import ModelOptions, VectorOptions
from trainer.training.runners import Stream, explained_failures, make_runner
from trainer.training.start import make_start, table_width
from trainer.training.vectors import assemble, resolve_vectors
from trainer.training.weights import Weights

# A recipe's epochs suit a matrix of this many blocks a side; a smaller one needs as many steps.
_RECIPE_BLOCKS = 32


@dataclasses.dataclass
class Position:
    """How far a run has come. With the weights, it is all that a checkpoint needs.

    Attributes:
        step: the steps taken since the run began.
        plan: what fixes the order of shards and the rate at each step.
        totals: the loss and the filled cells of the current epoch so far.
        restored: the next `fit` continues this run, and does not start another.
    """

    step: int = 0
    plan: dict[str, Any] = dataclasses.field(default_factory=dict)
    totals: list[float] = dataclasses.field(default_factory=lambda: [0.0, 0.0])
    history: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    restored: bool = False


class MatrixFactorization(keras.Model):
    """Learns a vector for each row and column of `counts`.

    Build and compile it inside a strategy's scope to train under that strategy. The reported loss
    is the likelihood's, over all cells and without the prior, divided by the filled cells.

    Args:
        counts: from `count_text`, `count_tokens`, `count_table` or `load_counts`.
        dim: the numbers in a vector.
        likelihood: a name that `lambert train --model` takes, other than `svd`.
        **options: the model's options of `lambert train`, such as `preset`, `prior` or `seed`.
    """

    _epoch: int
    _initial_epoch: int | None

    def __init__(
        self,
        counts: Counts,
        dim: int = ModelOptions.dim,
        likelihood: str = ModelOptions.model,
        **options: Any,
    ) -> None:
        super().__init__(name=options.pop("name", "matrix_factorization"))
        if not isinstance(counts, Counts):
            raise InputError(
                f"Give counts, as from count_text or load_counts, not a {type(counts).__name__}."
            )
        likelihood = options.pop("model", likelihood)  # the command's name for it
        kind = find_likelihood(likelihood, counts.kind)
        self.options, settings, vectors = split_options(
            {"dim": dim, "model": likelihood, **options},
            ModelOptions,
            LikelihoodOptions,
            VectorOptions,
        )
        self.counts, dim = counts, self.options.dim
        self.likelihood = kind(settings.resolve(likelihood, kind.defaults_for(counts)))
        if self.options.clip is not None:
            self.likelihood.largest_slope = self.options.clip
        chosen = {name: getattr(self.options, name) for name in ("learning_rate", "prior")}
        self.recipe = dataclasses.replace(
            self.likelihood.recipe(counts, dim, self.options.preset),
            **{name: value for name, value in chosen.items() if value is not None},
        )
        if self.options.posterior and not self.recipe.prior:
            raise InputError("--posterior needs a proper prior. Give a --prior above 0.")
        self._vectors = resolve_vectors(
            vectors, counts.kind, self.recipe.context_weight, self.recipe.power
        )
        check_memory(sum(counts.shape), table_width(self.likelihood, self.options))
        start = make_start(counts, self.likelihood, self.recipe, self.options)
        self.tables = Weights(start, counts.symmetric, self.options.seed)
        self.position = Position()
        self._measure = tf.function(self.tables.measure, autograph=False)
        self.built = True

    def compile(self, *, steps_per_execution: int = 16, run_eagerly: bool = False) -> None:
        """Set up the optimizer. The likelihood is the loss; `learning_rate` is a model option.

        Args:
            steps_per_execution: the steps that each worker takes between two batch callbacks.
        """
        with self.distribute_strategy.scope():
            optimizer = RowAdagrad(self.recipe.learning_rate)
            optimizer.build(self.trainable_weights)
            if self.recipe.inertia:
                squares = self.recipe.inertia * np.pad(self.counts.marginals[0].cells, (1, 0))
                optimizer.add_inertia(self.tables.rows, squares)
                if not self.tables.tied:
                    optimizer.add_inertia(self.tables.columns, squares)
            step = functools.partial(self.tables.learn, optimizer)
            self.runner = make_runner(self.distribute_strategy, step, run_eagerly)
            super().compile(
                optimizer,
                steps_per_execution=steps_per_execution * self.runner.workers,
                run_eagerly=run_eagerly,
                jit_compile=False,  # the step compiles its own arithmetic
                auto_scale_loss=False,
            )

    def fit(
        self,
        x: tf.data.Dataset,
        *,
        epochs: int | None = None,
        verbose: int | str = "auto",
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        validation_data: tf.data.Dataset | None = None,
        validation_freq: int = 1,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
    ) -> keras.callbacks.History:
        """Train on `counts.dataset()`, as `keras.Model.fit` does.

        The learning rate falls to 0 over the second half of `epochs`, whose default is the
        recipe's. A step takes one shard on each replica.
        """
        self._assert_compile_called("fit")
        shards = self._shards_of(x)
        replicas = self.distribute_strategy.num_replicas_in_sync
        if steps_per_epoch is None and x.cardinality() <= 0:
            raise InputError("This dataset's length is not known. Give steps_per_epoch.")
        steps = steps_per_epoch or -(-int(x.cardinality()) // replicas)
        epochs = self.default_epochs(x) if epochs is None else epochs
        cut = dataclasses.asdict(shards.options) if shards else {}
        plan = {**cut, "epochs": epochs, "replicas": replicas, "steps_per_epoch": steps}
        self._begin(plan, initial_epoch)

        own: list[keras.callbacks.Callback] = []
        if validation_data is not None:
            own.append(
                Measure(lambda: {"val_loss": self.evaluate(validation_data)}, validation_freq)
            )
        own += [*(callbacks or []), Record()]
        mode = shards.layout.mode if shards else None
        progress = Progress(self.position.step, steps, epochs, mode) if verbose else None
        try:
            with explained_failures():
                run = self.counts.fingerprint, self.settings(), plan, self.position.step
                self.runner.align(repr(run), self.weights)
                return super().fit(
                    self.runner.feed(self._stream(x, shards)),
                    epochs=epochs,
                    initial_epoch=self._epoch + 1,
                    steps_per_epoch=steps,
                    callbacks=[*own, progress] if progress else own,
                    shuffle=False,
                    verbose=0,
                )
        finally:
            if progress:
                progress.close()

    def evaluate(self, x: tf.data.Dataset, *, return_dict: bool = False, **_: Any) -> Any:
        """The loss on a dataset of shards, such as that of the test part of `counts.split`."""
        self._shards_of(x)
        loss, filled = sum((self._measure(shard).numpy().astype(float) for shard in x), np.zeros(2))
        mean = float(loss / filled) if filled else math.nan
        return {"loss": mean} if return_dict else mean

    def export(self, filepath: PathLike, **_: Any) -> None:
        """Write a SavedModel, which `trainer.load` and `tf.saved_model.load` open.

        In a multi-worker cluster, only the chief writes.
        """
        if not self.distribute_strategy.extended.should_checkpoint:
            return
        # A scope holds for one thread, and the saved variables must not be distributed.
        with ThreadPoolExecutor(1) as unscoped:
            unscoped.submit(save, self.factors(), filepath).result()

    def save(self, *_: Any, **__: Any) -> NoReturn:
        """A `.keras` file would have to hold the counts too."""
        raise InputError(
            "This model has no .keras form. Use export, or save_weights and a ModelCheckpoint "
            "with save_weights_only=True."
        )

    def factors(self) -> Factors:
        """The model as NumPy arrays."""
        description = {
            "model": self.options.model,
            "options": {**self.settings(), **self.position.plan},
            "likelihood": {
                "settings": self.likelihood.settings,
                "shared": (shared := self.tables.shared_numbers()),
                "learned": {k: float(x) for k, x in self.likelihood.parameters(shared).items()},
                "prior_power": self.recipe.prior_power,
            },
            "history": self.position.history,
        }
        signs = self.tables.signs.numpy() if self.tables.tied else None
        return assemble(self.counts, self.tables.learned(), self._vectors, description, signs)

    def settings(self) -> dict[str, Any]:
        """Every option of the model, with the defaults filled in."""
        recipe = {"learning_rate": self.recipe.learning_rate, "prior": self.recipe.prior}
        recipe["clip"] = self.likelihood.largest_slope
        return {**dataclasses.asdict(self.options), **recipe, **self.likelihood.settings}

    def state(self) -> list[keras.Variable]:
        """Every variable of the model and of its optimizer."""
        return [*self.weights, *self.optimizer.variables]

    def default_epochs(self, dataset: tf.data.Dataset) -> int:
        """The recipe's epochs, or more if a key meets only a few shards in each."""
        if not (shards := self._shards_of(dataset)):
            return self.recipe.epochs
        blocks = min(shards.layout.rows.count, shards.layout.columns.count, _RECIPE_BLOCKS)
        return round(self.recipe.epochs * math.sqrt(_RECIPE_BLOCKS / blocks))

    @property
    def metrics(self) -> list[Any]:
        """The loss is summed on the host, the same way under every strategy."""
        return []

    def reset_metrics(self) -> None:
        """Keras calls this before each epoch."""
        self._epoch += 1
        if self._initial_epoch:  # `BackupAndRestore` has skipped to this epoch
            self._epoch, self._initial_epoch = self._initial_epoch, None
            self.position.step = self._epoch * self.position.plan["steps_per_epoch"]
        self._calls = 0

    def make_train_function(self, force: bool = False) -> None:
        self.train_function = self._train

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """The weights exist already, and Keras's trial call would swallow a shard."""

    def _shards_of(self, dataset: Any) -> Shards | None:
        """What is behind `counts.dataset()`, unless the user has transformed that."""
        if not isinstance(dataset, tf.data.Dataset):
            raise InputError(f"Give counts.dataset(), not a {type(dataset).__name__}.")
        spec = dataset.element_spec
        if not (isinstance(spec, dict) and "values" in spec and spec["values"].shape.rank == 1):
            raise InputError("Give counts.dataset() as it is. Each shard is a batch already.")
        shards = getattr(dataset, "shards", None)
        ours = self.counts.rows.keys, self.counts.columns.keys
        if shards and (shards.counts.rows.keys, shards.counts.columns.keys) != ours:
            raise InputError("This dataset has other rows or columns than the model's counts.")
        return shards

    def _begin(self, plan: dict[str, Any], initial_epoch: int) -> None:
        position, steps = self.position, plan["steps_per_epoch"]
        if position.restored:
            for name in (name for name in plan if plan[name] != position.plan.get(name)):
                label = name if name in ("replicas", "steps_per_epoch") else flag(name)
                raise InputError(
                    f"The checkpoint has {label} {position.plan.get(name)}, not {plan[name]}. "
                    "Match it, or start again without --resume."
                )
        else:
            position.step, position.plan = initial_epoch * steps, plan
        position.restored = False
        self._epoch = position.step // steps - 1

    def _stream(self, dataset: tf.data.Dataset, shards: Shards | None) -> Stream:
        plan = self.position.plan
        start = self.position.step * plan["replicas"]
        if shards:
            length = -(-len(shards) // plan["replicas"]) * plan["replicas"]
            return functools.partial(shards.stream, self.options.seed, length, start)
        return lambda reader, readers: dataset.repeat().skip(start).shard(readers, reader)

    def _train(self, shards: Iterator[Shard]) -> dict[str, float]:
        position = self.position
        steps, epochs = position.plan["steps_per_epoch"], position.plan["epochs"]
        self._calls += 1
        end = self._epoch * steps + min(self._calls * self.steps_per_execution, steps)
        if end > position.step:  # a resumed epoch has made its first calls already
            if position.step % steps == 0:
                position.totals = [0.0, 0.0]
            rate = float(self.optimizer.learning_rate.numpy())
            rates = [rate * decay(step / (steps * epochs)) for step in range(position.step, end)]
            loss, filled = self.runner.run(shards, position.step, rates)
            if not math.isfinite(loss):
                raise TrainingError(
                    f"The loss became {loss} in epoch {self._epoch + 1}. Train again with a "
                    f"--learning-rate below {rate:g}, or a larger --prior."
                )
            position.totals = [position.totals[0] + float(loss), position.totals[1] + float(filled)]
            position.step = end
        return {"loss": position.totals[0] / max(1.0, position.totals[1])}
