import numpy as np
import pytest
from scipy import integrate, special

from trainer import InputError
from trainer.model import sphere

pytestmark = pytest.mark.quick


def between(u, v):
    cosine = np.sum(u * v, axis=-1)
    return {
        "cosine": 1 - cosine,
        "angular": np.arccos(np.clip(cosine, -1, 1)),
        "euclidean": np.linalg.norm(u - v, axis=-1),
    }


def random_units(random, *shape):
    vectors = random.normal(size=shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("metric", sphere.METRICS)
def test_distances_follow_their_definitions(metric):
    u, v = random_units(np.random.default_rng(0), 2, 50, 4)
    np.testing.assert_allclose(sphere.distance(np.sum(u * v, -1), metric), between(u, v)[metric])


@pytest.mark.parametrize(("n", "dim"), [(2, 1), (1, 2), (20, 2), (200, 3), (100, 20), (20, 200)])
def test_the_expected_nearest_distance_matches_simulation(n, dim):
    random, trials = np.random.default_rng(1), 1500
    distances = between(random_units(random, trials, 1, dim), random_units(random, trials, n, dim))
    for metric, values in distances.items():
        nearest = values.min(axis=1)
        assert sphere.expected_nearest_distance(n, dim, metric) == pytest.approx(
            nearest.mean(), abs=4 * nearest.std() / np.sqrt(trials)
        )


@pytest.mark.parametrize("n", [1, 1000, 10**7])
def test_closed_forms_on_the_circle_and_the_sphere(n):
    # The angle is uniform on the circle, and the cosine is uniform on the sphere.
    assert sphere.expected_nearest_distance(n, 2, "angular") == pytest.approx(np.pi / (n + 1), 1e-5)
    assert sphere.expected_nearest_distance(n, 3, "cosine") == pytest.approx(2 / (n + 1), 1e-5)


@pytest.mark.parametrize(("n", "dim"), [(159_862, 200), (10**6, 2000)])
def test_large_vocabularies_match_the_beta_distribution(n, dim):
    half = (dim - 1) / 2
    expected, _ = integrate.quad(
        lambda t: special.betaincc(half, half, t / 2) ** n, 0, 2, points=[0.6, 0.7, 0.88, 0.92, 1]
    )
    assert sphere.expected_nearest_distance(n, dim) == pytest.approx(expected, abs=1e-5)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="manhattan"):
        sphere.distance(0.5, "manhattan")
    with pytest.raises(InputError, match="at least 1"):
        sphere.expected_nearest_distance(0, 3)
