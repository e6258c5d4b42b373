"""Judges a validation trial by its ranking, and gives the best trial its signals."""

import dataclasses
import functools
import logging

from tqdm import tqdm

from trainer.config import Config
from trainer.counting.counts import Counts
from trainer.fit.job import Job
from trainer.fit.model import MatrixFactorization
from trainer.fit.trials import Goal, Trials
from trainer.model.factorization import Factorization
from trainer.model.tuning import Validated
from trainer.recommend.catalogue.catalogue import Catalogue
from trainer.recommend.metrics import TOP, Wanted
from trainer.recommend.options import LogOptions
from trainer.recommend.ranking import rank
from trainer.recommend.signals.blend import BLENDED, Blending, blend_of
from trainer.recommend.tuning.rates import find_rate_link
from trainer.recommend.tuning.splits import split_for_ranking
from trainer.recommend.tuning.weights import find_blend, for_whole, with_unsold

# Ranking every column for more rows would take longer than a trial.
_RANKED_CELLS = 2**28
_FEWEST_RANKED_ROWS = 1000

logger = logging.getLogger(__name__)


class Ranking(Goal):
    """NDCG on a log's last events, or on random cells of another table."""

    name = f"ndcg@{TOP}"
    least_gain = 0.0005

    def __init__(self, job: Job) -> None:
        hides_columns = bool(job.input(Catalogue).columns)
        self.split = split_for_ranking(job.counts, job.config.model.seed, hides_columns)
        super().__init__(self.split.training, self.split.test)
        # The hidden columns stand for new ones, whose sizes nothing could predict.
        self.cells = self.cells[~self.split.hidden[self.cells["column"]]]

    def score(self, model: MatrixFactorization) -> float:
        return self.ndcg(model.factorization(), _RANKED_CELLS)

    def ndcg(self, model: Factorization, most_cells: int) -> float:
        """The mean NDCG over a sample of the rows, which has about `most_cells` cells to rank."""
        row_count = max(_FEWEST_RANKED_ROWS, most_cells // len(model.columns))
        wanted = self._wanted.sample(row_count)
        if not len(wanted.rows):  # a small log may end in nothing but repeats
            return 0.0
        lists = rank(model, wanted.rows, TOP, model.seen)
        return float(wanted.hits(lists).ndcg.mean())

    @functools.cached_property
    def _wanted(self) -> Wanted:
        return Wanted.between(self.training, self.validation)


def measure_blend(job: Job, trials: Trials) -> None:
    """Starts to measure the `Blending` of the best trial, if the model is to have one.

    Time and features get their weights from a trial, so those always have one. Any other table
    gets signals only along with a search, and only if they rank better than μ.
    """
    catalogue = job.input(Catalogue)
    if job.config.model.model != BLENDED or not (_needs_blend(job) or trials.searches):
        return
    if isinstance(trials.goal, Ranking):
        trained = catalogue.within(trials.counts).describe(trials.best_model())
        trials.measure(functools.partial(_choose_blend, job, trials.counts, trials.goal, trained))


def _needs_blend(job: Job) -> bool:
    return job.counts.is_dated or job.input(Catalogue).has_features


def _choose_blend(job: Job, sample: Counts, goal: Ranking, trained: Factorization) -> Config:
    """The blend for the job's model, from one that was `trained` on the goal's part of `sample`."""
    blended = find_blend(trained, goal.split, job.config[LogOptions].half_life)
    blend = blend_of(blended)
    before = goal.ndcg(trained, _RANKED_CELLS // 4)
    after = goal.ndcg(blended, _RANKED_CELLS // 4)
    with tqdm.external_write_mode():  # the bar of the training may be on the screen
        logger.info("With %s, ndcg@%d goes from %.4f to %.4f.", blend.summary, TOP, before, after)
    if _needs_blend(job) or after > before:
        blend = dataclasses.replace(blend, rate_link=find_rate_link(blended, goal.split))
        blend = for_whole(blend, sample.filled / goal.training.filled)
    else:
        blend = dataclasses.replace(blend, rows={})

    only_listed = len(job.input(Catalogue).columns.keys() - job.counts.columns.keys)
    sampled_share = sample.shape[1] / job.counts.shape[1]
    blend = with_unsold(blend, goal.split, only_listed * sampled_share)
    return Config.of(Blending(blend), Validated({goal.name: after if blend.rows else before}))
