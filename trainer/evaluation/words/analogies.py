"""Analogies: the share of questions whose best candidate is the expected word."""

import dataclasses

import numpy as np

from trainer.evaluation.words.benchmarks import Analogies
from trainer.evaluation.words.embedding import Embedding
from trainer.evaluation.words.options import EvaluationOptions
from trainer.evaluation.words.results import Score
from trainer.model.neighbours import analogy_terms

_COSINES_AT_ONCE = 2**24


def score_analogies(
    embedding: Embedding, questions: Analogies, options: EvaluationOptions
) -> Score:
    """The accuracy on the questions whose four words are known, overall and by section."""
    if embedding.has_phrases:
        # "West germany" is no wrong answer where only a word can be right.
        embedding = embedding.restricted({key for key in embedding.positions if " " not in key})
    positions = embedding.find(questions.words).reshape(-1, 4)
    covered = positions.min(axis=1) >= 0
    correct = np.zeros_like(covered)
    answers = _answer(embedding, positions[covered, :3], options.method)
    correct[covered] = answers == positions[covered, 3]
    names = np.array(questions.sections)
    sections = {
        name: _accuracy(correct[names == name], covered[names == name], options)
        for name in dict.fromkeys(questions.sections)
        if name
    }
    return dataclasses.replace(_accuracy(correct, covered, options), sections=sections)


def _answer(embedding: Embedding, questions: np.ndarray, method: str) -> np.ndarray:
    """The canonical position of the best candidate for each of `[questions, 3]` positions.

    Thousands of questions share a few hundred words. Their cosines with a slice of the vocabulary
    are found once; a question then costs a sum of rows that fit in the processor's cache.
    """
    words, places = np.unique(questions, return_inverse=True)
    places, units = places.reshape(questions.shape), embedding.units(words)
    order = np.lexsort((places[:, 1], places[:, 0]))
    work = list(zip(order.tolist(), places[order].tolist(), questions[order].tolist(), strict=True))
    best, answers = np.full(len(questions), -np.inf), np.full(len(questions), -1)
    step = max(_COSINES_AT_ONCE // max(len(words), 1), 1)
    for start in range(0, len(embedding.keys), step):
        part = slice(start, start + step)
        cosines = units @ embedding.vectors[part].T
        cosines /= embedding.norms[part]
        terms, canonical = analogy_terms(cosines, method), embedding.canonical[part].tolist()
        offset, scores = np.empty((2, len(canonical)), np.float32)
        relation = None
        for question, (a, b, c), given in work:
            if relation != (a, b):
                relation = (a, b)
                np.subtract(terms[b], terms[a], out=offset)
            np.add(offset, terms[c], out=scores)
            # The question's own words, in any case, are no candidates.
            for position in given:
                if 0 <= position - start < len(scores):
                    scores[position - start] = -np.inf
            while scores[top := scores.argmax()] > best[question]:
                if canonical[top] not in given:
                    best[question], answers[question] = scores[top], canonical[top]
                    break
                scores[top] = -np.inf
    return answers


def _accuracy(correct: np.ndarray, covered: np.ndarray, options: EvaluationOptions) -> Score:
    n = int(covered.sum())
    if n == 0:
        return Score("analogy", None, None, None, 0, len(covered))
    accuracy, lower, upper = int(correct.sum()) / n, None, None
    if options.resamples:
        # Resampling n right-or-wrong answers is one binomial draw.
        resampled = np.random.default_rng(options.seed).binomial(n, accuracy, options.resamples) / n
        tails = [(1 - options.level) / 2, (1 + options.level) / 2]
        lower, upper = np.quantile(resampled, tails).tolist()
    return Score("analogy", accuracy, lower, upper, n, len(covered))
