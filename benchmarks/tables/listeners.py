"""Generates play counts with structure that neither our model nor ALS describes exactly.

Each item has a genre and a Zipf popularity. Genres lie on a sphere, and each user is at home in
two. A pick is from a genre near one of those or, one time in ten, from any genre. Users' activity
and the sizes of counts are log-normal.
"""

import numpy as np
import scipy.sparse

ITEMS_A_GENRE = 200
SPHERE = 8  # the dimensions of the space that genres lie in
CLOSENESS = 8.0  # how strongly a pick keeps near a home genre
STRAY = 0.1  # the share of picks from any genre


def generate(
    users: int, items: int, pairs: int, seed: int = 0
) -> tuple[scipy.sparse.csr_array, scipy.sparse.csr_array]:
    """A table of exactly `pairs` filled cells, and a test table of a quarter as many others."""
    random = np.random.default_rng(seed)
    genres, wanted = items // ITEMS_A_GENRE, pairs + pairs // 4
    # Item n is in genre n % genres.
    popularity = random.permutation(1 / (np.arange(items) + items / 1000)).reshape(-1, genres).T
    shares = popularity.sum(axis=1) / popularity.sum()
    moves = genre_moves(shares, random)
    homes = random.choice(genres, (users, 2), p=shares)
    activity = random.lognormal(0, 0.8, users)

    codes = np.empty(0, np.int64)
    while len(codes) < wanted:  # picks repeat, so one round does not give enough pairs
        picks = random.multinomial(wanted // 4, activity / activity.sum())
        rows = np.repeat(np.arange(users), np.maximum(picks, 1))
        picked = draw(moves, homes[rows, random.integers(2, size=len(rows))], random)
        codes = np.union1d(codes, rows * items + draw(popularity, picked, random) * genres + picked)
    codes = random.permutation(codes)[:wanted]
    rows, columns = (keys.astype(np.int32) for keys in np.divmod(codes, items))
    at_home = (homes[rows] == columns[:, None] % genres).any(axis=1)
    sizes = random.normal(0, 0.5, users)[rows] + 0.7 * at_home + random.normal(1, 0.8, wanted)
    values = np.ceil(np.exp(sizes)).astype(np.float32)
    training, test = (
        scipy.sparse.csr_array((values[part], (rows[part], columns[part])), (users, items))
        for part in (slice(pairs), slice(pairs, None))
    )
    return training, test


def genre_moves(shares: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """`[genres, genres]` probabilities of a pick's genre, for each home, from their shares."""
    places = random.standard_normal((len(shares), SPHERE))
    places /= np.linalg.norm(places, axis=1, keepdims=True)
    moves = shares * np.exp(CLOSENESS * places @ places.T)
    return (1 - STRAY) * moves / moves.sum(axis=1, keepdims=True) + STRAY * shares


def draw(weights: np.ndarray, chosen: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each of `chosen`, a position drawn in proportion to that row of `weights`."""
    edges = np.cumsum(weights / weights.sum(axis=1, keepdims=True))
    found = np.searchsorted(edges, chosen + random.random(len(chosen)))
    return np.clip(found - chosen * weights.shape[1], 0, weights.shape[1] - 1)
