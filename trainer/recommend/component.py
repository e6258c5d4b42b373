"""Plugs ranking, signals, names and features into the core."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from trainer.component import Component, SomeModel
from trainer.config import Config
from trainer.config.options import refuse
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.scorer import Scorer
from trainer.recommend import audience, recommendations
from trainer.recommend.baskets import TasteMap, fit_taste_map
from trainer.recommend.catalogue.fields import StoredFields
from trainer.recommend.filters import Where
from trainer.recommend.index.stored import StoredIndexes
from trainer.recommend.options import LogOptions
from trainer.recommend.order.stored import LatestColumns, Transitions
from trainer.recommend.recommender import Basket, Recommender, Request
from trainer.recommend.signals.blend import BLENDED, Blending, blend_of
from trainer.recommend.signals.scorer import blended_scorer
from trainer.recommend.signals.stored import StoredLinks, StoredPast

if TYPE_CHECKING:
    from trainer.fit.job import Job
    from trainer.fit.trials import Goal, Trials
    from trainer.model.serving.lookup import Lookup


class Recommend(Component):
    """After training, it blends μ with signals whose weights a validation trial has chosen."""

    training_options = (LogOptions,)
    state = Blending
    parts = (
        StoredPast,
        StoredLinks,
        StoredFields,
        TasteMap,
        Transitions,
        LatestColumns,
        StoredIndexes,
    )

    def check(self, kind: Kind, config: Config) -> None:
        options = config[LogOptions]
        if kind.symmetric:
            refuse(config.given(LogOptions), "applies to tables, not to text")
        if options.half_life is not None and not config.table.time:
            raise InputError("--half-life needs the times of the events. Give --time COLUMN.")
        flag = _flag_of_a_signal(config)
        if flag and not (kind.ranked and config.model.model == BLENDED):
            raise InputError(f"{flag} applies to --model {BLENDED} on counts. Leave it out.")
        if flag and config.run.tune == "likelihood":
            raise InputError(f"With {flag}, the trials rank. Leave out --tune likelihood.")
        from trainer.counting.inputs import check_exists

        check_exists(options.files)

    def prepare(self, job: Job) -> Job:
        if job.counts.symmetric:
            return job
        from trainer.recommend.catalogue.catalogue import Catalogue

        known = Catalogue.of(job.updated) if job.updated else Catalogue()
        options, encoding = job.config[LogOptions], job.config.counting.encoding
        return job.with_input(known.extended(job.counts, options, encoding).without(job.forgotten))

    def skips_search(self, job: Job) -> bool:
        """A model of sequences ranks the next item, from their order alone."""
        return job.counts.is_sequence

    def goal(self, name: str, job: Job) -> Goal | None:
        from trainer.recommend.tuning.goal import Ranking

        return Ranking(job) if name == "ranking" else None

    def tune(self, job: Job, trials: Trials) -> Config:
        if job.counts.kind.ranked:
            from trainer.recommend.tuning.goal import measure_blend

            measure_blend(job, trials)
        return Config()

    def finish(self, model: Factorization, job: Job) -> Factorization:
        if job.counts.symmetric:
            return model
        from trainer.recommend.catalogue.catalogue import Catalogue
        from trainer.recommend.index.building import with_indexes
        from trainer.recommend.order.training import with_order
        from trainer.recommend.signals.compute import find_links, with_signals

        model = job.input(Catalogue).describe(model)
        blend = job.config[Blending].blend
        if blend.reach:
            model = with_signals(model, blend, find_links(model))
        if job.counts.kind.ranked:
            model = model.with_parts(fit_taste_map(model))
            model = with_indexes(model if model.history is None else with_order(model))
        return model

    def fold_in(self, model: SomeModel) -> SomeModel:
        from trainer.recommend.order.line_order import with_new_rows

        return with_new_rows(model) if model.part(Transitions) else model

    def scorer(self, model: Factorization) -> Scorer | None:
        return blended_scorer(model)

    def signatures(self, model: Factorization, lookup: Lookup) -> Mapping[str, Any]:
        from trainer.recommend.signatures import ranking_signatures

        return ranking_signatures(model, lookup)

    def update(self, earlier: Factorization, given: Config) -> Config:
        """It keeps the blend and any `--half-life`. The model holds what the files had."""
        options = given[LogOptions]
        if options.features and not earlier.columns.features:
            raise _untrained_features("--features")
        if options.row_features and not earlier.rows.features:
            raise _untrained_features("--row-features")
        kept = Config.of(Blending(blend_of(earlier)))
        return kept.replace(LogOptions, half_life=earlier.config[LogOptions].half_life)


def _flag_of_a_signal(config: Config) -> str | None:
    """The flag of the first option whose data can reach the score only through a blend."""
    if config.table.time:
        return "--time"
    if config[LogOptions].features:
        return "--features"
    return "--row-features" if config[LogOptions].row_features else None


def _untrained_features(flag: str) -> InputError:
    return InputError(
        f"The model was trained without {flag}, so they have no weight in its score. "
        "Train on all the data with them."
    )


class Queries(Factorization):
    """A loaded model's methods for rankings and new rows."""

    def recommend(
        self,
        row: str | None = None,
        top: int = 10,
        allow: Iterable[str] | None = None,
        exclude: Iterable[str] = (),
        *,
        basket: Basket | None = None,
        next: bool = False,
        where: Where | None = None,
        diversity: float = 0.0,
        repeats: bool = False,
        explain: bool = False,
    ) -> list[tuple[Any, ...]]:
        """Recommends items (columns) that a user (row) does not have yet.

        Args:
            row: the user's key.
            top: the number of results.
            allow: the only columns that may be recommended.
            exclude: columns that may not be.
            basket: the columns of this visit, oldest first, or their values by column. Without a
                row the visitor is anonymous, and an empty basket gives the best sellers.
            next: predict the next item, rather than the items of the coming period.
            where: a value, or a list of values, by a field of the columns' features; or
                `"FIELD=VALUE"`, or a list of such. A column must have one value of each field.
            diversity: from 0 to 1, how much likeness to the columns above counts against one.
            repeats: the row's own columns may be recommended too.
            explain: give `(column, score, because)`.

        Returns:
            `(column, score)` pairs, best first.
        """
        request = Request(
            row, top, allow, exclude, basket, next, where, diversity, repeats, explain
        )
        rows = [] if row is None else [str(row)]
        ((_, answer),) = recommendations.lists_of(self._recommender, rows, request)
        if answer.because is None:
            return list(zip(answer.columns, answer.scores, strict=True))
        return list(zip(answer.columns, answer.scores, answer.because, strict=True))

    audience = audience.audience

    @functools.cached_property
    def _recommender(self) -> Recommender:
        return Recommender(self)

    def fold_in(self, table: Any, **options: Any) -> Self:
        """Computes vectors for new users (rows), without retraining.

        Args:
            table: `{row: {column: value}}`, or a source as `count_table` takes it.
            **options: the reading options of `count_table`.

        Returns:
            A model, in memory, of the table's rows and this model's columns.
        """
        from trainer.recommend.folding import fold_in

        return fold_in(self, table, **options)
