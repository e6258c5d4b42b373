"""Trains on a validation split of a table, to choose its prior and its epochs.

The first trial is a whole run. For counts, each later one is a short round that starts from the
best so far. For real values every trial is a whole run, and so just what the last run will be, and
the link and the dimension are chosen too. The components then read their own settings off the best
trial.
"""

from __future__ import annotations

import abc
import dataclasses
import functools
import logging
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from trainer.climbing import climb
from trainer.component import components, sole_offer
from trainer.config import Config
from trainer.config.training import LikelihoodOptions, ModelOptions, RunOptions
from trainer.counting.counts import Counts
from trainer.counting.sample import sample_table
from trainer.errors import TrainingError
from trainer.fit.job import Job
from trainer.fit.measurements import Measurements
from trainer.fit.refitting import Refitter
from trainer.fit.run import Position
from trainer.model.factorization import Factorization
from trainer.model.likelihoods import find_likelihood
from trainer.model.likelihoods.links import candidate_links
from trainer.model.likelihoods.real import Real, starting_dim
from trainer.model.likelihoods.training_defaults import TrainingDefaults
from trainer.model.prior import PRECISION
from trainer.model.tuning import Validated

if TYPE_CHECKING:
    from trainer.fit.model import MatrixFactorization

VALIDATION_SHARE = 0.1

# With fewer filled cells, a choice would follow the split's noise.
_FEWEST_CELLS = 2000
# A larger table is tried on a sample of this many cells.
_MOST_CELLS = 1_000_000
_MOST_CELLS_FOR_BEST = 10_000_000
# Beyond this many validation cells a random sample stands in, with a standard error of 0.003.
_MOST_JUDGED_CELLS = 200_000
_MOST_PRIOR_STEPS = 6
_MOST_EPOCH_STEPS = 4
_MOST_DOUBLINGS = 3
# A trial after the first adds this share of its epochs.
_ROUND = 1 / 4
# A table with this many times its sample's cells first gets short trials: see `_passes_screen`.
_SCREENED_RATIO = 4

logger = logging.getLogger(__name__)


class Goal(abc.ABC):
    """What the trials maximize, and the split that it is measured on.

    Attributes:
        name: what a message calls its score.
        least_gain: what a trial must add to the score to count as better.
        cells: the filled cells of `validation`, or a random sample of them.
    """

    name: ClassVar[str]
    least_gain: ClassVar[float]

    def __init__(self, training: Counts, validation: Counts) -> None:
        self.training = training
        self.validation = validation
        random = np.random.default_rng(0)
        share = _MOST_JUDGED_CELLS / max(1, validation.filled)
        samples = [cells[random.random(len(cells)) < share] for cells in validation.parts()]
        self.cells = np.concatenate(samples)

    @abc.abstractmethod
    def score(self, model: MatrixFactorization) -> float:
        """How well a model of `training` does on `validation`. Higher is better."""


class Trials:
    """A job's trials. None is run until the search, or a component, needs its result."""

    def __init__(self, job: Job, measurements: Measurements) -> None:
        self._job = job
        self._measurements = measurements
        self._best: _Trial | None = None
        self._chosen = Config()
        options = job.config.model
        self._family = find_likelihood(options.model, job.counts.kind, job.config.likelihood.range)

    @property
    def searches(self) -> bool:
        """Whether a search is of use, the table large enough, and the preset slow enough."""
        job = self._job
        if any(component.skips_search(job) for component in components()):
            return False
        return job.counts.filled >= _FEWEST_CELLS and job.config.model.preset != "fast"

    @functools.cached_property
    def counts(self) -> Counts:
        """The job's counts, or a sample that stands for a large table."""
        counts = self._job.counts
        is_best = self._job.config.model.preset == "best"
        sample = sample_table(counts, _MOST_CELLS_FOR_BEST if is_best else _MOST_CELLS)
        if sample is not counts:
            logger.info("The trials run on a sample of %s cells.", f"{sample.filled:,}")
        return sample

    @functools.cached_property
    def goal(self) -> Goal | None:
        """That of `--tune` or of the likelihood, if a component defines it."""
        job = dataclasses.replace(self._job, counts=self.counts)
        default = self._defaults.goal if job.counts.kind.ranked else "likelihood"
        name = job.config.run.tune or default
        return sole_offer("goal", lambda component: component.goal(name, job))

    def search(self) -> Config:
        """Chooses a table's `link`, `dim`, `prior` and `epochs`, where the user left them open."""
        job = self._job
        if job.counts.symmetric or job.is_trained or not self._family.takes_steps:
            return Config()
        self._chosen = self._choose_form() | self._choose_steps()
        if flags := self._chosen.given(LikelihoodOptions, ModelOptions, RunOptions):
            typed = (f"{option.flag} {_typed(value)}" for option, value in flags.items())
            logger.info("Chose %s.", " ".join(typed))
        return self._chosen

    def validated(self) -> Config:
        """The best trial's score, if one has been measured."""
        score = self._best.score if self._best else None
        if score is None or not math.isfinite(score):
            return Config()
        return Config.of(Validated({self._runner.goal.name: float(score)}))

    def best_model(self) -> Factorization:
        """The model of the best trial. If there was no search, this runs one trial."""
        return self._runner.restored(self._best_trial()).factorization()

    def measure(self, function: Callable[[], Config]) -> None:
        """Calls `function` in another thread, and has its settings in `job.config` for `finish`.

        The model trains meanwhile, so the function must train none, nor use these trials.
        """
        self._measurements.start(function)

    def went_on(self) -> bool:
        """Whether the best trial went on from another, and so is not what a whole run gives."""
        return self._best_trial().went_on

    def refitter(self) -> Refitter:
        """What trains on parts of `counts` as the last run will on the whole."""
        config = self._chosen | self._job.config
        if self._chosen.model.prior is not None:
            defaults = self._family.training_defaults(
                self.counts, config.model.dim, config.model.preset
            )
            config = config.replace(ModelOptions, prior=self._best_trial().ratio * defaults.prior)
        return Refitter(dataclasses.replace(self._job.fitter, config=config), self.counts)

    def has_diverged(self) -> bool:
        """Whether even the best trial ended in a loss that is not finite."""
        return self._best_trial().has_diverged

    def _choose_form(self) -> Config:
        """The `link` and the `dim` of real values, by their first trials. Later ones keep them."""
        if self._family is not Real:
            return Config()
        given = self._job.config
        is_dim_open = given.replace(ModelOptions, dim=None) == given
        goal = self.goal if self.searches else None
        chosen = Config()
        if is_dim_open:
            chosen |= self._settle(ModelOptions, dim=starting_dim(self.counts))
        if not given.likelihood.link:
            links = candidate_links(self._job.counts)
            link = self._best_link(links, goal) if goal and len(links) > 1 else links[0]
            chosen |= self._settle(LikelihoodOptions, link=link)
        if is_dim_open and goal:
            chosen |= self._settle(ModelOptions, dim=self._best_dim(goal))
        return chosen

    def _settle(self, section: type, **values: object) -> Config:
        """Gives all later trials these settings, and returns them."""
        settings = Config().replace(section, **values)
        self._job = self._job.with_config(self._job.config | settings)
        return settings

    def _best_dim(self, goal: Goal) -> int:
        """Doubles the dimension while that gains, and keeps the winner's trial."""
        dim, most = self._job.config.model.dim, min(ModelOptions().dim, *self.counts.shape)
        while dim < most:
            self._best_trial()  # the one to beat
            wider = min(2 * dim, most)
            config = self._job.config.replace(ModelOptions, dim=wider)
            if not self._try_form(config, goal, f" in {wider} dimensions"):
                break
            dim = wider
        return dim

    def _best_link(self, links: list[str], goal: Goal) -> str:
        """Tries each, and keeps the winner's trial. A later one must gain over an earlier one."""
        best_link = links[0]
        for link in links:
            config = self._job.config.replace(LikelihoodOptions, link=link)
            if self._try_form(config, goal, f" under the {link} link"):
                best_link = link
        return best_link

    def _try_form(self, config: Config, goal: Goal, label: str) -> bool:
        """Runs a first trial with this config. Keeps it, and says so, if it is the best so far."""
        runner = _TrialRunner(self._job.with_config(config), self.counts, goal, label)
        trial = runner.first()
        score = runner.score(trial)
        is_best = self._best is None or score > self._runner.score(self._best) + goal.least_gain
        if is_best:
            self._runner, self._best = runner, trial
        return is_best

    def _choose_steps(self) -> Config:
        """The `prior` and the `epochs`."""
        job = self._job
        is_prior_open = job.config.model.prior is None and self._defaults.prior > 0
        if job.config.run.epochs and not is_prior_open:
            return Config()
        if not self.searches or self.goal is None:
            logger.info("No search for this table and preset: settings left open go by rule.")
            return Config()

        # A sample needs other epochs than the whole.
        are_epochs_open = not job.config.run.epochs and self.counts is job.counts
        step = self._defaults.prior_step
        priors = [1 / step, step] if is_prior_open else []
        longer = [1.0] if are_epochs_open else []
        if self._defaults.doubles:  # short runs find the prior, as long ones cost far more
            self._climb(priors, _MOST_PRIOR_STEPS)
            self._climb(longer, _MOST_DOUBLINGS)
        elif not self._passes_screen(priors):
            self._climb(longer, _MOST_EPOCH_STEPS)
            self._climb(priors, _MOST_PRIOR_STEPS)

        chosen = Config()
        if is_prior_open:
            # The default prior moves with the amount of data, so it is the ratio that carries over.
            prior = float(f"{self._best_trial().ratio * self._defaults.prior:.4g}")
            chosen = chosen.replace(ModelOptions, prior=prior)
        if are_epochs_open:
            chosen = chosen.replace(RunOptions, epochs=self._best_trial().epochs)
        return chosen

    def _passes_screen(self, prior_factors: list[float]) -> bool:
        """Whether trials of half the epochs find no better prior for a very large table.

        If they do find one they are dropped, since so short a search favours weak priors.
        """
        is_very_large = self._job.counts.filled >= _SCREENED_RATIO * self.counts.filled
        can_be_shorter = not (self._job.config.run.epochs or self._defaults.restarts)
        if not (prior_factors and is_very_large and can_be_shorter):
            return False
        runner, epochs = self._runner, self._runner.epochs
        runner.epochs = math.ceil(epochs / 2)
        first = self._best_trial()
        self._climb(prior_factors, max_steps=1)
        if self._best is first:
            return True
        runner.epochs, self._best = epochs, None
        return False

    @functools.cached_property
    def _defaults(self) -> TrainingDefaults:
        counts, options = self._job.counts, self._job.config.model
        return self._family.training_defaults(counts, options.dim, options.preset)

    @functools.cached_property
    def _runner(self) -> _TrialRunner:
        assert self.goal is not None
        return _TrialRunner(self._job, self.counts, self.goal)

    def _best_trial(self) -> _Trial:
        if self._best is None:
            self._best = self._runner.first()
            if self.searches:  # its score is reported even if no other trial follows
                self._runner.score(self._best)
        return self._best

    def _climb(self, prior_factors: list[float], max_steps: int) -> None:
        """Multiplies the prior by one of the factors and adds a round, while that gains."""
        runner = self._runner
        self._best = climb(
            self._best_trial(),
            runner.next,
            runner.score,
            prior_factors,
            max_steps,
            runner.goal.least_gain,
        )


def _typed(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"


@dataclasses.dataclass
class _Trial:
    """Where some training ended.

    Attributes:
        ratio: of its prior to the first trial's.
        epochs: its own, and those of the trials that it started from.
        state: the value of every variable.
        score: the goal's, once it has been measured.
        went_on: whether it started from another trial's weights.
    """

    ratio: float
    epochs: int
    state: dict[str, np.ndarray]
    has_diverged: bool = False
    score: float | None = None
    went_on: bool = False


class _TrialRunner:
    """One model with the shapes of the last run's, so that XLA compiles once for both.

    Args:
        label: what the report of a trial says after its settings.

    Attributes:
        epochs: those of a first trial.
    """

    def __init__(self, job: Job, counts: Counts, goal: Goal, label: str = "") -> None:
        self.goal = goal
        self._label = label
        fitter = job.fitter
        self._model = fitter.build(goal.training)
        self._dataset = fitter.dataset(goal.training, like=fitter.dataset(counts).shards)
        self.epochs = job.config.run.epochs or self._model.default_epochs(self._dataset)
        self._start = _Trial(1.0, 0, self._state())

    def first(self) -> _Trial:
        """A whole run."""
        return self._train(self._start, 1.0, self.epochs)

    def next(self, trial: _Trial, prior_factor: float) -> _Trial:
        """A short round after `trial`, or a whole run if the likelihood needs that."""
        defaults = self._model.model_config.training
        more = math.ceil(self.epochs * _ROUND)
        if not defaults.restarts:
            return self._train(trial, prior_factor, more)
        epochs = trial.epochs or self.epochs  # one that diverged has none
        if prior_factor == 1:
            epochs += epochs if defaults.doubles else more
        return self._train(self._start, trial.ratio * prior_factor, epochs)

    def score(self, trial: _Trial) -> float:
        """The goal's score, which is measured and reported once."""
        if trial.score is None:
            trial.score = -math.inf if trial.has_diverged else self.goal.score(self.restored(trial))
            logger.info(
                "Trial with prior %.3g and %d epochs%s: validation %s %.4f",
                trial.ratio * self._model.model_config.training.prior,
                trial.epochs,
                self._label,
                self.goal.name,
                trial.score,
            )
        return trial.score

    def restored(self, trial: _Trial) -> MatrixFactorization:
        """The model as it was at the end of a trial."""
        for name, variable in self._model.state().items():
            variable.assign(trial.state[name])
        return self._model

    def _train(self, start: _Trial, prior_factor: float, epochs: int) -> _Trial:
        model = self.restored(start)
        sides = zip(model.tables.sides, model.model_config.constants, strict=True)
        for (_, constants), names in sides:
            factors = np.where(np.array(names) == PRECISION, prior_factor, 1)
            constants.assign(constants.numpy() * factors)
        model.position = Position()
        ratio, before = start.ratio * prior_factor, self._state()
        try:
            model.fit(self._dataset, epochs=epochs, verbose=0)
        except TrainingError:  # another prior may keep the loss finite
            return _Trial(ratio, start.epochs, before, has_diverged=True)
        return _Trial(ratio, start.epochs + epochs, self._state(), went_on=start.epochs > 0)

    def _state(self) -> dict[str, np.ndarray]:
        return {name: np.array(variable.numpy()) for name, variable in self._model.state().items()}
