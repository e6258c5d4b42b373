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
    section_of_question = np.array(questions.sections)
    sections = {}
    for name in dict.fromkeys(questions.sections):
        if name:
            is_inside = section_of_question == name
            sections[name] = _accuracy(correct[is_inside], covered[is_inside], options)
    return dataclasses.replace(_accuracy(correct, covered, options), sections=sections)


def _answer(embedding: Embedding, questions: np.ndarray, method: str) -> np.ndarray:
    """The canonical position of the best candidate for each of `[questions, 3]` positions.

    Thousands of questions share a few hundred words. Their cosines with a slice of the vocabulary
    are found once; a question then costs a sum of rows that fit in the processor's cache.
    """
    words, indices = np.unique(questions, return_inverse=True)
    indices = indices.reshape(questions.shape)  # of each question's words in `words`
    units = embedding.units(words)
    # In this order, the questions that share a and b follow one another.
    order = np.lexsort((indices[:, 1], indices[:, 0]))
    work = list(
        zip(order.tolist(), indices[order].tolist(), questions[order].tolist(), strict=True)
    )
    best_scores = np.full(len(questions), -np.inf)
    answers = np.full(len(questions), -1)

    step = max(_COSINES_AT_ONCE // max(len(words), 1), 1)
    for start in range(0, len(embedding.keys), step):
        candidates = slice(start, start + step)
        cosines = units @ embedding.vectors[candidates].T
        cosines /= embedding.norms[candidates]
        terms = analogy_terms(cosines, method)
        canonical = embedding.canonical[candidates].tolist()
        offset = np.empty(len(canonical), np.float32)
        scores = np.empty(len(canonical), np.float32)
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
            top = scores.argmax()
            while canonical[top] in given and scores[top] > best_scores[question]:
                scores[top] = -np.inf
                top = scores.argmax()
            if scores[top] > best_scores[question]:
                best_scores[question] = scores[top]
                answers[question] = canonical[top]
    return answers


def _accuracy(correct: np.ndarray, covered: np.ndarray, options: EvaluationOptions) -> Score:
    """From two `[questions]` masks."""
    count = int(covered.sum())
    if count == 0:
        return Score("analogy", None, None, None, 0, len(covered))
    accuracy = int(correct.sum()) / count
    # Resampling right-or-wrong answers is one binomial draw.
    random = np.random.default_rng(options.seed)
    resampled = random.binomial(count, accuracy, options.resamples) / count
    lower, upper = options.interval(resampled)
    return Score("analogy", accuracy, lower, upper, count, len(covered))
