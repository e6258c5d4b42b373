"""Calibrates the probabilities of senses on a model's own text, without labels.

The uses of two random words are pooled, and split as if they were one word's (a pseudoword, after
Schütze 1992). Which of the two a held-out use really has is then its known sense.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from trainer.counting.cells import Array
from trainer.model import sphere
from trainer.threads import run_all
from trainer.usage.senses.evidence import (
    DEFAULT_CALIBRATION,
    Calibration,
    Evidence,
    fits,
    passages,
    read,
    topic_scores,
)
from trainer.usage.senses.sample import MAX_USES, Sample
from trainer.usage.senses.splitting import split_into_senses
from trainer.usage.uses import TOPIC_REACH

_MAX_PAIRS = 400
# One in so many documents is held out, and so many of a pair's uses there are asked about.
_HELD_OUT_ONE_IN = 5
_QUESTIONS_PER_PAIR = 24
# The questions are cut to these numbers of words in turn. The last leaves a line whole.
_LENGTHS = (4, 8, 10**6)
# A user's sentences need not have the text's mix of senses. So a use weighs its sense's share to
# this power, which is halfway between that mix and an even one.
_BALANCE = -0.5
# Some sentences will have a sense that was never found. Uses of other words stand in for those,
# with this weight, and should get even odds. Chosen on the development half of the everyday
# sentences, as `_BALANCE` was.
_STRANGER_WEIGHT = 0.05
# This share of a word's real uses is said to fit no sense, at most.
_UNFIT_SHARE = 0.03
# With few pairs, the first five numbers of the calibration stay about so near their defaults. A
# pair's questions are not independent, and count as so many.
_PRIOR_DEVIATIONS = np.array([0.2, 0.1, 0.2, 1.0, 0.1])
_INDEPENDENT_QUESTIONS = 8
_FEWEST_PAIRS = 10


class _Questions(NamedTuple):
    """The evidence of held-out uses, the `[n]` right senses, and the evidence of strangers."""

    evidence: Evidence
    answers: Array
    strangers: Evidence


def calibrate(sample: Sample, candidates: Array, decoder: Array) -> Calibration:
    """The calibration that best predicts the held-out uses of merged pairs.

    Args:
        candidates: the positions of frequent words that have one sense.
        decoder: `[width, dim]`, from a mean use to a unit vector.
    """
    count = min(_MAX_PAIRS, len(candidates) // 2)
    if count < _FEWEST_PAIRS:
        return DEFAULT_CALIBRATION
    # Frequent words are split more often, and asked about more often.
    weights = np.sqrt(np.minimum(sample.words.frequencies[candidates], MAX_USES))
    random = np.random.default_rng(0)
    drawn = random.choice(candidates, 2 * count, replace=False, p=weights / weights.sum())
    calls = [(sample, pair, candidates, decoder) for pair in drawn.reshape(2, count).T]
    asked = [questions for questions in run_all(_ask, calls) if questions is not None]
    return _fit(asked) if len(asked) >= _FEWEST_PAIRS else DEFAULT_CALIBRATION


def _ask(sample: Sample, pair: Array, others: Array, decoder: Array) -> _Questions | None:
    """Merges two words, and splits them again. Gives `None` if they stay one."""
    random = np.random.default_rng(pair)
    places, documents = np.hstack([sample.of_word(word) for word in pair])
    order = random.permutation(len(places))
    is_held_out = documents[order] % _HELD_OUT_ONE_IN == 0
    training = order[~is_held_out][:MAX_USES]
    asked = places[order[is_held_out][:_QUESTIONS_PER_PAIR]]
    uses = sample.read(places[training], documents[training])
    if not len(asked) or not len(uses.points):
        return None
    senses = split_into_senses(uses, 2, sample.precision, seed=pair[0])
    if len(senses.shares) == 1:
        return None

    # Each sense stands for one of the words, in the way that fits the training uses better.
    found = fits(uses.points, senses.centres, sample.precision) + np.log(senses.shares)
    is_second = sample.tokens[uses.places] == pair[1]
    second_sense_word = pair[int(np.mean(found.argmax(axis=1) == is_second) >= 0.5)]
    word_shares = np.bincount(is_second, minlength=2).astype(np.float32)
    merged_vector = sphere.unit(word_shares @ sphere.unit(sample.words.vectors[pair]))
    vectors = merged_vector + senses.moves(decoder)

    def evidence_at(places: Array) -> Evidence:
        tokens = _cut(passages(sample.tokens, places, TOPIC_REACH), random)
        is_word = tokens == tokens[:, TOPIC_REACH, None]
        tokens[np.isin(tokens, pair)] = -1
        reading = read(sample.words, sample.axes, tokens, is_word)
        return Evidence(
            np.tile(np.log(senses.shares), (len(places), 1)),
            fits(reading.uses, senses.centres, sample.precision),
            topic_scores(reading.topics, vectors),
        )

    other_places = [sample.of_word(word)[0] for word in random.choice(others, 2 * len(_LENGTHS))]
    strangers = np.concatenate([random.permutation(of_word)[:1] for of_word in other_places])
    answers = (sample.tokens[asked] == second_sense_word).astype(int)
    return _Questions(evidence_at(asked), answers, evidence_at(strangers))


def _cut(tokens: Array, random: np.random.Generator) -> Array:
    """`[n, length]` passages cut to `_LENGTHS`, with the middle word anywhere in what remains."""
    lengths = np.resize(_LENGTHS, len(tokens))[:, None]
    offsets = np.arange(-TOPIC_REACH, TOPIC_REACH + 1) + random.integers(lengths)
    return np.where((offsets >= 0) & (offsets < lengths), tokens, -1)


def _fit(asked: list[_Questions]) -> Calibration:
    """Minimizes the log loss, with a normal prior about the default."""
    evidence = Evidence(*np.hstack([questions.evidence for questions in asked]))
    strangers = Evidence(*np.hstack([questions.strangers for questions in asked]))
    answers = np.concatenate([questions.answers for questions in asked])
    right = np.arange(len(answers)), answers
    weights = np.exp(_BALANCE * evidence.log_shares[right])
    # A use that its sense explains better than any word's would is never unfit.
    least_fit = min(float(np.quantile(evidence.fits.max(axis=1), _UNFIT_SHARE)), 0.0)

    def calibration_at(deviations: Array) -> Calibration:
        numbers = DEFAULT_CALIBRATION[:-1] + _PRIOR_DEVIATIONS * deviations
        return Calibration._make([*numbers.tolist(), least_fit])

    def loss(deviations: Array) -> float:
        calibration = calibration_at(deviations)
        of_uses = np.log(calibration.probabilities(evidence)[right] + 1e-12)
        of_strangers = np.log(calibration.probabilities(strangers) + 1e-12)
        mean_fit = np.average(of_uses, weights=weights) + _STRANGER_WEIGHT * of_strangers.mean()
        return deviations @ deviations / 2 - _INDEPENDENT_QUESTIONS * len(asked) * mean_fit

    return calibration_at(optimize.minimize(loss, np.zeros(len(_PRIOR_DEVIATIONS))).x)
