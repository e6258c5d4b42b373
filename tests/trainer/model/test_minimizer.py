import numpy as np
from scipy import optimize

from trainer.model.folding.minimizer import minimize


def test_each_function_gets_its_own_minimum():
    centres = np.random.default_rng(0).normal(0, 3, (6, 4))

    def valleys(indices, points):
        moved = (points - centres[indices]).T
        return optimize.rosen(moved), np.array([optimize.rosen_der(x) for x in moved.T])

    np.testing.assert_allclose(minimize(valleys, centres), centres + 1, atol=1e-4)


def test_a_minimum_on_a_kink_is_found():
    def kinked(indices, points):
        x, y = points.T
        side = np.sign(x - 2 * y)
        return 9 * abs(x - 2 * y) + (y - 1) ** 2, np.c_[9 * side, 2 * (y - 1) - 18 * side]

    np.testing.assert_allclose(minimize(kinked, np.array([[-3.0, 5.0]])), [[2, 1]], atol=1e-4)


def test_a_trial_that_overflows_is_shortened():
    def steep(indices, points):
        return (np.exp(2000 * points) - 4000 * points)[:, 0], 2000 * np.exp(2000 * points) - 4000

    np.testing.assert_allclose(minimize(steep, np.zeros((1, 1))), np.log(2) / 2000, rtol=1e-4)
