import mpmath
import numpy as np
import pytest
import tensorflow as tf


class Exact:
    """The paper's formulas in mpmath, which shares no code with the package."""

    d = -mpmath.mpf(9) / 10 / mpmath.e
    w_d = mpmath.lambertw(d)
    slope = 1 / (d + mpmath.exp(w_d))

    def w_e(self, u):
        return mpmath.lambertw(u) if u >= self.d else self.w_d + self.slope * (u - self.d)

    def skew(self, z, gamma):
        if gamma * z >= self.w_d:
            return z * mpmath.exp(gamma * z)
        return (self.d + (gamma * z - self.w_d) / self.slope) / gamma

    def unskew(self, x, gamma):
        return self.w_e(gamma * x) / gamma if gamma else x

    def unskew_log_det(self, x, gamma):
        u = max(gamma * x, self.d)
        return -mpmath.log(u + mpmath.exp(mpmath.lambertw(u)))

    def untail(self, x, delta):
        return x * mpmath.exp(-mpmath.lambertw(delta * x * x) / 2)

    def untail_log_det(self, x, delta):
        w = mpmath.lambertw(delta * x * x)
        return -w / 2 - mpmath.log1p(w)

    @staticmethod
    def over(function, *arrays, derivative=None):
        """`function`, or one of its partial derivatives, at each point of the broadcast arrays."""

        def at(*point):
            point = [mpmath.mpf(float(value)) for value in point]
            value = mpmath.diff(function, point, derivative) if derivative else function(*point)
            return float(mpmath.re(value))

        with mpmath.workdps(60):
            return np.vectorize(at)(*arrays)


@pytest.fixture(scope="session")
def exact():
    return Exact()


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture
def rtol(dtype):
    return 1e-5 if dtype is np.float32 else 1e-12


@pytest.fixture(params=["eager", "graph", "xla"])
def mode(request):
    """Wraps a function so that it runs eagerly, as a graph or compiled."""
    if request.param == "eager":
        return lambda function: function
    return tf.function(jit_compile=request.param == "xla", autograph=False)


@pytest.fixture(scope="session")
def derivatives():
    """`(value, first derivatives, second derivatives)` of an elementwise function, by argument."""

    def compute(function, *arguments):
        arguments = [tf.convert_to_tensor(argument) for argument in arguments]
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(arguments)
            with tf.GradientTape() as inner:
                inner.watch(arguments)
                value = function(*arguments)
            first = inner.gradient(value, arguments)
        return value, first, [tape.gradient(*pair) for pair in zip(first, arguments, strict=True)]

    return compute
