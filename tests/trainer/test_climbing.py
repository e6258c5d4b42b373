import math

import pytest

from trainer.climbing import climb

pytestmark = pytest.mark.quick


def walk(score, max_steps=10, min_gain=0.0, ends=range(-5, 6)):
    def step(point, direction):
        return point + direction if point + direction in ends else None

    return climb(0, step, score, (1, -1), max_steps, min_gain)


@pytest.mark.parametrize(("peak", "found"), [(3, 3), (-2, -2), (0, 0), (9, 5)])
def test_it_finds_the_peak_within_reach(peak, found):
    assert walk(lambda point: -abs(point - peak)) == found


def test_it_stops_at_its_limits():
    assert walk(float, max_steps=2) == 2
    assert walk(lambda point: 1 - 0.5**point, min_gain=0.2) == 2
    assert walk(lambda point: math.nan if point else 0.0) == 0


@pytest.mark.parametrize(
    ("score", "end", "tried"),
    [
        pytest.param(lambda n: -abs(n), 0, [0, 1, -1], id="falls both ways"),
        pytest.param(lambda n: -abs(n - 2), 2, [0, 1, 2, 3], id="has a peak"),
        pytest.param(lambda n: n, 4, [0, 1, 2, 3, 4], id="rises past the longest walk"),
        pytest.param(lambda n: -n, -2, [0, 1, -1, -2], id="rises to the other end"),
        pytest.param(lambda n: n * 1e-4, 0, [0, 1, -1], id="rises within the noise"),
    ],
)
def test_a_walk_stops_at_its_first_step_without_a_gain(score, end, tried):
    scored = []

    def step(point, direction):
        return point + direction if point + direction >= -2 else None

    def recording(point):
        scored.append(point)
        return score(point)

    assert climb(0, step, recording, [1, -1], max_steps=4, min_gain=1e-3) == end
    assert scored == tried
