"""Turns the uses in a transcript into vectors, in compiled loops that run for many words."""

from collections.abc import Callable

import numpy as np
from tqdm import tqdm

from trainer.compiled import compiled
from trainer.counting.cells import Array
from trainer.threads import run_all
from trainer.usage.uses import TOPIC_REACH, USE_REACH, WINDOWS

_WORDS_PER_TASK = 128


@compiled(fastmath=True)
def use_vectors(tokens: Array, places: Array, contexts: Array) -> tuple[Array, Array]:
    """The unit vectors of those uses that have another word near them.

    Args:
        tokens: a transcript's.
        places: where the uses stand among them.
        contexts: `[parts, words, axes]`, from `Axes.contexts`.

    Returns:
        `[kept, axes]` vectors, and their `[kept]` indices in `places`.
    """
    vectors = np.zeros((len(places), contexts.shape[2]), np.float32)
    kept = np.empty(len(places), np.int64)
    size = 0
    for index, place in enumerate(places):
        vector = vectors[size]
        for direction in (-1, 1):
            for distance in range(1, USE_REACH + 1):
                offset = direction * distance
                neighbour = tokens[place + offset]
                if neighbour < 0:  # the line ends
                    break
                if neighbour == tokens[place]:
                    continue
                for part in range(len(contexts)):
                    weight = WINDOWS[part, TOPIC_REACH + offset]
                    if weight > 0:
                        context = contexts[part, neighbour]
                        for axis in range(len(vector)):
                            vector[axis] += weight * context[axis]
        squared_norm = dot(vector, vector)
        if squared_norm > 0:
            vector *= np.float32(1) / np.sqrt(squared_norm)
            kept[size] = index
            size += 1
    return vectors[:size], kept[:size]


@compiled(fastmath=True)
def document_means(
    tokens: Array, places: Array, documents: Array, contexts: Array
) -> tuple[Array, Array]:
    """The `[n, axes]` mean use in each document that has one, and those `[n]` documents."""
    order = np.argsort(documents, kind="mergesort")
    places = places[order]
    documents = documents[order]
    distinct = 1 + np.count_nonzero(documents[1:] != documents[:-1])
    means = np.zeros((distinct, contexts.shape[2]), np.float32)
    owners = np.empty(distinct, np.int32)
    size = start = 0
    for end in range(1, len(places) + 1):
        if end < len(places) and documents[end] == documents[start]:
            continue
        uses, _ = use_vectors(tokens, places[start:end], contexts)
        if len(uses):
            mean = means[size]
            share = np.float32(1 / len(uses))
            for use in uses:
                for axis in range(len(mean)):
                    mean[axis] += share * use[axis]
            owners[size] = documents[start]
            size += 1
        start = end
    return means[:size], owners[:size]


@compiled(fastmath=True, inline="always")
def dot(one: Array, other: Array) -> np.float32:
    """The dot product. BLAS would start threads of its own, and is no quicker at this length."""
    total = np.float32(0)
    for index in range(len(one)):
        total += one[index] * other[index]
    return total


def for_all_words(task: Callable[[int, int], None], words: int, label: str) -> None:
    """Calls `task(first, end)` for runs of so many words, on threads, under a progress bar."""
    firsts = range(0, words, _WORDS_PER_TASK)
    with tqdm(desc=label, total=len(firsts), disable=None, leave=False) as progress:

        def run(first: int) -> None:
            task(first, min(first + _WORDS_PER_TASK, words))
            progress.update()

        run_all(run, [(first,) for first in firsts])
