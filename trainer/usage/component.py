"""Plugs periods and senses into the core."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from trainer.component import Component
from trainer.config import Config
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.usage.options import PeriodOptions, UseOptions
from trainer.usage.periods import change
from trainer.usage.periods import queries as periods
from trainer.usage.periods.comparison import Comparisons
from trainer.usage.periods.timeline import Timeline
from trainer.usage.senses import queries as senses
from trainer.usage.senses.mixtures import Examples, Mixtures
from trainer.usage.transcript import Transcript

if TYPE_CHECKING:
    from trainer.counting.text.steps import CountingStep
    from trainer.fit.job import Job
    from trainer.fit.model_config import ModelConfig
    from trainer.fit.step.weights import Weights
    from trainer.fit.trials import Trials
    from trainer.model.serving.lookup import Lookup


class Usage(Component):
    """Periods are trained with the words' own vectors. Senses are found afterwards."""

    counting_options = (UseOptions,)
    training_options = (PeriodOptions,)
    parts = (Timeline, Comparisons, Transcript, Mixtures, Examples)

    def check(self, kind: Kind, config: Config) -> None:
        has_periods = config[UseOptions].periods is not None
        if not has_periods and config[PeriodOptions].period_prior is not None:
            raise InputError("--period-prior applies to --periods only. Leave it out.")
        untying = _untying_flag(config)
        if has_periods and untying:
            raise InputError(f"{untying} does not go with --periods. Leave one of them out.")

    def counting_step(self, config: Config) -> CountingStep | None:
        if not config[UseOptions].keeps_text:
            return None
        from trainer.usage.transcription import KeepText

        return KeepText(config)

    def tune(self, job: Job, trials: Trials) -> Config:
        if not job.counts.periods or job.is_trained:
            return Config()
        from trainer.usage.periods.tuning import choose_period_prior

        return choose_period_prior(job.counts, job.fitter)

    def weights(self, model_config: ModelConfig) -> type[Weights] | None:
        if not model_config.periods:
            return None
        from trainer.usage.periods.weights import PeriodWeights

        return PeriodWeights

    def finish(self, model: Factorization, job: Job) -> Factorization:
        if job.counts.periods:
            from trainer.usage.periods.comparing import with_comparisons
            from trainer.usage.periods.start import with_carried_words

            model = with_comparisons(with_carried_words(model))
        if not job.counts.config[UseOptions].senses:
            return model
        from trainer.usage.senses.clustering import with_senses

        return with_senses(model, job.counts)

    def signatures(self, model: Factorization, lookup: Lookup) -> Mapping[str, Any]:
        from trainer.usage.graph import usage_signatures

        return usage_signatures(model, lookup)

    def update(self, earlier: Factorization, given: Config) -> Config:
        options = earlier.config[UseOptions]
        if options.keeps_text:
            flag = "--senses" if options.periods is None else "--periods"
            raise InputError(
                f"A model with {flag} cannot be updated. Train on all the text, with --warm-start."
            )
        return Config()


def _untying_flag(config: Config) -> str | None:
    """The option, if any, that gives words and contexts separate vectors.

    A period's offsets move a word and its context together, so periods cannot have that.
    """
    if config.model.model in ("skipgram", "svd"):
        return f"--model {config.model.model}"
    if config.model.posterior:
        return "--posterior"
    if config.likelihood.smoothing not in (None, 1):
        return f"--smoothing {config.likelihood.smoothing}"
    return None


class Queries(Factorization):
    """A loaded model's methods for periods and senses."""

    in_period = periods.in_period
    periods = property(periods.period_names)
    change = change.change
    sense_vectors = senses.sense_vectors
    senses = senses.senses
