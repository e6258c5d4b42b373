"""A loaded model with all its answers as methods, and the two ways to get one."""

import dataclasses
from typing import Any, Self

from trainer.model.queries import StoredModel
from trainer.predict import predictions
from trainer.recommend import recommendations
from trainer.store import PathLike
from trainer.text import embedding
from trainer.text import search as retrieval
from trainer.usage.periods import change
from trainer.usage.periods import queries as periods
from trainer.usage.senses import queries as senses


class Model(StoredModel):
    """A trained model, whatever made it. See docs/saved-model.md."""

    embed = embedding.embed
    similarity = embedding.similarity
    search = retrieval.search
    in_period = periods.in_period
    periods = property(periods.period_names)
    change = change.change
    sense_vectors = senses.sense_vectors
    senses = senses.senses
    recommend = recommendations.recommend
    distribution = predictions.distribution
    predict = predictions.predict

    @property
    def description(self) -> dict[str, Any]:
        """The `specification`, as the manifest spells it."""
        return dataclasses.asdict(self.specification)

    def fold_in(self, table: Any, **options: Any) -> Self:
        """A model, in memory, of a table's new rows and this model's columns.

        `table` is `{row: {column: value}}`, or a source and options as `count_table` takes them.
        """
        from trainer.recommend.folding.rows import fold_in

        return fold_in(self, table, **options)

    def evaluate(
        self, table: Any = None, top: int = 10, level: float = 0.9, **options: Any
    ) -> dict[str, Any]:
        """The likelihood, coverage and ranking metrics on a test table, given as for `fold_in`.

        Without a table, the test is what training held out. `baselines=True` adds `baselines` and
        a `verdict`. With `repeats=True`, a row's own columns are ranked too. `by_size=True` adds
        `coverage_by_size`.
        """
        from trainer.evaluation.tables import evaluate_table

        return evaluate_table(self, table, top, level, **options)


def load(path: PathLike) -> Model:
    """Open a model in a local folder or at a URL. Its arrays are memory-mapped."""
    return Model.open(path)


def train(source: Any, out: PathLike, **options: Any) -> Model | None:
    """Do what `lambert train` does, and return the saved model.

    In a multi-worker cluster only the chief saves; the other workers return `None`. In a
    parameter-server cluster, the servers and workers never return.

    Args:
        source: a path or several, a `Counts`, lists of tokens, or what `count_table` takes.
        out: the model's folder.
        **options: the command's options, such as `dim=300` or `model="real"`.
    """
    from trainer.jobs import train as run

    return load(out) if run.train(source, out, **options) else None


def update(
    model: Model | PathLike, new: Any, out: PathLike, counts: Any = None, **options: Any
) -> Model:
    """Do what `lambert update` does, and return the saved model.

    Args:
        model: a loaded model, or its path.
        new: the new data, as `train` takes it.
        out: the updated model's folder.
        counts: for text, those that the model was trained on, or their path. By default they lie
            where an update leaves them: in the model's path with `.counts` added.
        **options: the command's options.
    """
    from trainer.jobs import update

    update.update(model, new, out, counts, **options)
    return load(out)
