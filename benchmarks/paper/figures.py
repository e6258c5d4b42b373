"""The paper's figures 1 to 4, and the numbers that their captions claim.

python -m benchmarks.paper.figures [--out docs/images]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import special, stats

from tfp_lambert import LambertWSkew, SkewLambertWNormal, lambertw, lambertw_extended

RED, BLUE, GREEN = "tab:red", "tab:blue", "tab:green"
KNOT = -0.9 / np.e  # where the extended W leaves the principal branch


def lambert_density(x: np.ndarray, skewness: float, loc: float = 0, scale: float = 1) -> np.ndarray:
    """The density of a skewed Lambert W x normal distribution."""
    return SkewLambertWNormal(*np.float64([loc, scale, skewness])).prob(x).numpy()


def paper_variance(log_rate: np.ndarray | float) -> np.ndarray:
    """The variance of a log count, as the paper approximates it."""
    return 0.318 / np.cosh(log_rate - 1)


def construction() -> Figure:
    """Figure 1: a normal z, the transform, and the density that results."""
    figure = Figure((6.5, 5.5), layout="constrained")
    grid = figure.add_gridspec(2, 2, width_ratios=(3, 1.3), height_ratios=(3, 1.3))
    curve = figure.add_subplot(grid[0, 0], ylabel="x = g(z)", ylim=(-5, 5))
    after = figure.add_subplot(grid[0, 1], sharey=curve, xlabel="density of x")
    before = figure.add_subplot(grid[1, 0], sharex=curve, xlabel="z", ylabel="density of z")
    z = np.linspace(-3, 3, 400)
    x = np.linspace(-5, 5, 800)
    before.plot(z, stats.norm.pdf(z), "black")
    for skewness, color in ((-0.15, RED), (0.0, "black"), (0.15, BLUE)):
        skewed = LambertWSkew(np.float64(skewness)).forward(z).numpy()
        curve.plot(z, skewed, color, label=f"γ = {skewness:g}")
        after.plot(lambert_density(x, skewness), x, color)
        curvature = mean_second_derivative(z, skewed)
        print(f"Figure 1, γ = {skewness:5}: mean second derivative {curvature:+.3f}")
    curve.legend()
    return figure


def mean_second_derivative(z: np.ndarray, x: np.ndarray) -> float:
    """That of x with respect to z, whose steps are even."""
    return float(np.mean(np.diff(x, 2)) / (z[1] - z[0]) ** 2)


def extension() -> Figure:
    """Figure 2: the extended W, its transform and its density, each beside the original."""
    figure = Figure((11, 3.4), layout="constrained")
    function, transform, density = figure.subplots(1, 3)
    u = np.linspace(-0.8, 1, 900)
    function.plot(u, lambertw_extended(u), RED, label="extended W")
    function.plot(u, lambertw(u), "k--", label="principal branch")
    lower = np.linspace(-1 / np.e + 1e-9, -0.1, 400)
    function.plot(lower, special.lambertw(lower, -1).real, "k:", label="lower branch")
    function.set(xlabel="x", ylabel="W(x)", ylim=(-3, 1))

    skewness = -0.2
    z = np.linspace(-2, 7, 600)
    extended = LambertWSkew(np.float64(skewness)).forward(z).numpy()
    transform.plot(z, extended, RED, label="forward, extended")
    transform.plot(z, z * np.exp(skewness * z), "k--", label="forward, original")
    transform.plot(extended, z, BLUE, label="backward, extended")
    transform.set(xlabel="input", ylabel="output", title=f"γ = {skewness}")

    x = np.linspace(-6, 3, 3000)
    w = lambertw(skewness * x).numpy()
    density.plot(x, lambert_density(x, skewness), RED, label="extended")
    original = stats.norm.pdf(w / skewness) / (skewness * x + np.exp(w))
    density.plot(x, original, "k--", label="original")
    density.set(xlabel="x", ylabel="density")
    for axes in figure.axes:
        axes.legend()
    knot = float(lambertw(np.float64(KNOT))) / skewness
    print(f"Figure 2: the knot is at z = {knot:.3f}, with {stats.norm.sf(knot):.3%} beyond it")
    return figure


def induced_densities() -> Figure:
    """Figure 3: weighted squared losses as densities on the range shown.

    Each has LMF's precision at μ.
    """
    weights = {
        ("GloVe", BLUE): lambda y: np.exp(0.75 * y),
        ("Swivel", GREEN): lambda y: 0.1 + 0.25 * np.exp(y / 2),
    }
    figure = Figure((9, 3.4), layout="constrained")
    for axes, log_rate in zip(figure.subplots(1, 2), (2.0, 6.0), strict=True):
        scale = np.sqrt(paper_variance(log_rate))
        y = log_rate + scale * np.linspace(-6, 4, 2000)
        lambert = lambert_density(y, -0.1, log_rate, scale)
        axes.plot(y, lambert, RED, label="Lambert, γ = -0.1")
        skews = [f"Lambert {skewness_of(y, lambert):.2f}"]
        for (name, color), weight in weights.items():
            z = (y - log_rate) / scale
            induced = np.exp(-weight(y) / weight(log_rate) * z**2 / 2)
            induced /= np.trapezoid(induced, y)
            axes.plot(y, induced, color, linestyle="--", label=name)
            distance = np.trapezoid(abs(induced - lambert), y) / 2
            skews.append(f"{name} {skewness_of(y, induced):.2f} (total variation {distance:.3f})")
        print(f"Figure 3, μ = {log_rate:g}: skewness {', '.join(skews)}")
        axes.set(xlabel="log count", ylabel="density", title=f"μ = {log_rate:g}")
    figure.axes[0].legend()
    return figure


def skewness_of(x: np.ndarray, density: np.ndarray) -> float:
    """The third standardized moment of a density on an even grid."""
    centred = x - np.average(x, weights=density)
    variance = np.average(centred**2, weights=density)
    return np.average(centred**3, weights=density) / variance**1.5


def log_count_moments() -> Figure:
    """Figure 4: the variance and the mean of a log count, given that the count is not 0.

    The paper samples a binomial. Summing over it gives the same curves without the noise.
    """
    log_rates = np.linspace(-6, 6, 241)
    counts = np.arange(1, 700)
    draws = 10**7
    probabilities = stats.binom.pmf(counts, draws, np.exp(log_rates)[:, None] / draws)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    mean = probabilities @ np.log(counts)
    variance = probabilities @ np.log(counts) ** 2 - mean**2

    figure = Figure((9, 3.4), layout="constrained")
    spread, centre = figure.subplots(1, 2)
    spread.plot(log_rates, paper_variance(log_rates), RED, label="0.318 / cosh(μ - 1)")
    spread.plot(log_rates, np.exp(-log_rates), GREEN, label="exp(-μ)")
    spread.plot(log_rates, variance, "k:", label="binomial")
    spread.set(xlabel="μ", ylabel="variance of log C, given C > 0", ylim=(0, 0.4))
    elu = np.where(log_rates > 0, log_rates, np.expm1(log_rates))
    centre.plot(log_rates, elu, RED, label="ELU")
    centre.plot(log_rates, mean, "k:", label="binomial")
    centre.set(xlabel="μ", ylabel="mean of log C, given C > 0")
    spread.legend(loc="upper left")
    centre.legend()
    ratios = paper_variance(log_rates) / variance
    print(
        f"Figure 4: the variance peaks at {variance.max():.3f}, at μ = "
        f"{log_rates[variance.argmax()]:.2f}; the formula is {ratios[0]:.2f} times it at μ = -6, "
        f"and {ratios[-1]:.2f} times at μ = 6"
    )
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    out = parser.parse_args().out
    figures = construction, extension, induced_densities, log_count_moments
    for number, draw in enumerate(figures, start=1):
        draw().savefig(out / f"paper-figure-{number}.png", dpi=90)


if __name__ == "__main__":
    main()
