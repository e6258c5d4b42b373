"""The paper's section 4.2: held-out likelihood with and without skew and variance scaling.

    python -m benchmarks.paper.ablation [--out docs/images] [--seed 0] [--steps 300]

400,000 tokens fall on 1,000 x 200 cells, whose log-probabilities have rank 10. Each variant is
fitted to 70% of the cells, and scored on the rest by the probability of the whole count. The
counts are as good as Poisson, so a Poisson fit shows what could be reached.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from tfp_lambert import LambertCounts
from trainer.cli.output import print_table

SHAPE = (1000, 200)
RANK = 10
TOKENS = 400_000
TEST_SHARE = 0.3
DEVIATION = 0.5  # of a true factor; the prior knows it
EVERY = 10  # steps between measurements
# Skewness, and whether the variance follows μ.
VARIANTS = {
    "skew, scaled variance": (-0.1, True),
    "no skew, scaled variance": (0.0, True),
    "skew, constant variance": (-0.1, False),
    "no skew, constant variance": (0.0, False),
}
# Whether the model is the one that the paper prints.
FORMS = {"as printed": True, "ELU on the location, learned floor": False}

LogProb = Callable[[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]


class Result(NamedTuple):
    """The log-probabilities of a fit.

    Attributes:
        curves: `[measurements, 2]`, the means of the training cells and of the test cells.
        test: that of each test cell at the end.
    """

    curves: np.ndarray
    test: np.ndarray


def sample(random: np.random.Generator) -> np.ndarray:
    """The counts of all the cells, in one dimension."""
    rows, columns = (random.normal(0, DEVIATION, (keys, RANK)) for keys in SHAPE)
    rates = np.exp(rows @ columns.T)
    return random.multinomial(TOKENS, rates.ravel() / rates.sum()).astype(np.float32)


def lambert(
    score: tf.Tensor, counts: tf.Tensor, floor: tf.Tensor, switches: tf.Tensor
) -> tf.Tensor:
    """The log-probabilities of the counts under a variant.

    The switches are tensors, so that one compiled step serves all variants.
    """
    skewness, scaled, printed = tf.unstack(switches)
    # A printed model's ELU moves draws only below a count of 1, and all those round to 1.
    loc = printed * score + (1 - printed) * tf.nn.elu(score)
    variance = scaled * 0.318 / tf.cosh(score - 1) + (1 - scaled * printed) * floor**2
    model = LambertCounts(score, skewness, loc=loc, scale=tf.sqrt(variance), discrete=True)
    return model.log_prob(counts)


def poisson(score: tf.Tensor, counts: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
    """The log-probabilities of the counts, if the score is the log of a Poisson rate."""
    return counts * score - tf.exp(score) - tf.math.lgamma(counts + 1)


class Fit:
    """Full-batch Adam on the log-posterior.

    Args:
        log_prob: `lambert` or `poisson`.
        hidden: whether each cell is a test cell.
    """

    def __init__(
        self, log_prob: LogProb, counts: np.ndarray, hidden: np.ndarray, seed: int, steps: int
    ) -> None:
        random = np.random.default_rng(seed)
        rows, columns = (random.normal(0, 0.05, (keys, RANK)) for keys in SHAPE)
        row_bias = np.full((SHAPE[0], 1), np.log(counts[~hidden].mean()))
        column_bias = np.zeros(SHAPE[1])
        log_floor = np.log(0.5)
        self._start = [rows, columns, row_bias, column_bias, log_floor]
        self._weights = [keras.Variable(np.float32(value)) for value in self._start]
        rate = keras.optimizers.schedules.CosineDecay(0.05, steps)
        self._optimizer = keras.optimizers.Adam(rate, beta_2=0.9)
        self._optimizer.build(self._weights)
        self._log_prob = log_prob
        self._counts = counts
        self._steps = steps
        self._training = np.flatnonzero(~hidden)
        self._test = np.flatnonzero(hidden)

    def run(self, *switches: float) -> Result:
        """Fits one variant from the start."""
        for weight, value in zip(self._weights, self._start, strict=True):
            weight.assign(np.float32(value))
        for variable in self._optimizer.variables:
            variable.assign(tf.zeros_like(variable))
        setting = tf.constant(switches, tf.float32)
        curves = []
        for step in range(1, self._steps + 1):
            training = self._step(setting)
            if step % EVERY == 0:
                test = self._measure(setting).numpy()
                curves.append([float(training), test.mean()])
        return Result(np.array(curves), test)

    def _log_probs(self, cells: np.ndarray, switches: tf.Tensor) -> tf.Tensor:
        rows, columns, row_bias, column_bias, log_floor = (w.value for w in self._weights)
        scores = tf.matmul(rows, columns, transpose_b=True) + row_bias + column_bias
        scores = tf.gather(tf.reshape(scores, [-1]), cells)
        return self._log_prob(scores, tf.constant(self._counts[cells]), tf.exp(log_floor), switches)

    @tf.function(jit_compile=True, autograph=False)
    def _step(self, switches: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            log_probs = self._log_probs(self._training, switches)
            prior = sum(tf.nn.l2_loss(weight.value) for weight in self._weights[:2]) / DEVIATION**2
            loss = prior - tf.reduce_sum(log_probs)
        values = [weight.value for weight in self._weights]
        gradients = tape.gradient(loss, values, unconnected_gradients="zero")
        self._optimizer.apply(gradients, self._weights)
        return tf.reduce_mean(log_probs)

    @tf.function(jit_compile=True, autograph=False)
    def _measure(self, switches: tf.Tensor) -> tf.Tensor:
        return self._log_probs(self._test, switches)


def table_rows(form: str, results: dict[str, Result]) -> list[list]:
    """Each variant's last means, and how far its test cells are below those of the first."""
    full = next(iter(results.values()))
    rows = []
    for name, result in results.items():
        gaps = result.test - full.test
        standard_error = np.std(gaps) / np.sqrt(len(gaps))
        rows.append([form, name, *result.curves[-1], f"{gaps.mean():+.4f} ± {standard_error:.4f}"])
    return rows


def draw(results_by_form: dict[str, dict[str, Result]], reference: Result) -> Figure:
    """The learning curves: a row for each form, with training on the left and test on the right."""
    figure = Figure((10, 6.5), layout="constrained")
    steps = EVERY * np.arange(1, len(reference.curves) + 1)
    for panels, (form, results) in zip(figure.subplots(2, 2), results_by_form.items(), strict=True):
        for part, (axes, cells) in enumerate(zip(panels, ("training", "test"), strict=True)):
            for name, (skewness, scaled) in VARIANTS.items():
                style = ("k" if skewness else "r") + ("-" if scaled else "--")
                axes.plot(steps, results[name].curves[:, part], style, label=name)
            axes.plot(steps, reference.curves[:, part], ":", color="tab:blue", label="Poisson")
            lowest = min(result.curves[-1, part] for result in results.values())
            axes.set(xlabel="step", ylabel=f"{cells} log-probability a cell")
            axes.set(title=form, ylim=(lowest - 0.06, reference.curves[-1, part] + 0.02))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()

    random = np.random.default_rng(arguments.seed)
    counts = sample(random)
    hidden = random.random(len(counts)) < TEST_SHARE
    reference = Fit(poisson, counts, hidden, arguments.seed, arguments.steps).run()
    fit = Fit(lambert, counts, hidden, arguments.seed, arguments.steps)
    results_by_form = {}
    rows = []
    for form, printed in FORMS.items():
        results = {name: fit.run(*variant, printed) for name, variant in VARIANTS.items()}
        results_by_form[form] = results
        rows += table_rows(form, results)
    rows.append(["Poisson", "", *reference.curves[-1], ""])

    print_table(["form", "variant", "training", "test", "less the full model's"], rows)
    draw(results_by_form, reference).savefig(arguments.out / "paper-section-4-2.png", dpi=90)


if __name__ == "__main__":
    main()
