"""The paper's section 4.2: held-out likelihood with and without skew and variance scaling.

    python -m benchmarks.paper.ablation [--out docs/images] [--seed 0] [--steps 300]

400,000 tokens fall on 1,000 x 200 cells, whose log-probabilities have rank 10. Each variant is
fitted to 70% of the cells, and scored on the rest by the probability of the whole count. The
counts are as good as Poisson, so a Poisson fit shows what could be reached.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure

from tfp_lambert import LambertCounts
from trainer.cli.output import print_table

SHAPE, RANK, TOKENS = (1000, 200), 10, 400_000
DEVIATION = 0.5  # of a true factor; the prior knows it
EVERY = 10  # steps between measurements
# Skewness, and whether the variance follows μ.
VARIANTS = {
    "skew, scaled variance": (-0.1, True),
    "no skew, scaled variance": (0.0, True),
    "skew, constant variance": (-0.1, False),
    "no skew, constant variance": (0.0, False),
}
FORMS = {"as printed": True, "ELU on the location, learned floor": False}

LogProb = Callable[[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]


def sample(random: np.random.Generator) -> np.ndarray:
    rows, columns = (random.normal(0, DEVIATION, (keys, RANK)) for keys in SHAPE)
    chances = np.exp(rows @ columns.T)
    return random.multinomial(TOKENS, chances.ravel() / chances.sum()).astype(np.float32)


def lambert(
    score: tf.Tensor, counts: tf.Tensor, floor: tf.Tensor, switches: tf.Tensor
) -> tf.Tensor:
    """The switches are tensors, so that one compiled step serves all variants."""
    skewness, scaled, printed = tf.unstack(switches)
    # A printed model's ELU moves draws only below a count of 1, and all those round to 1.
    loc = printed * score + (1 - printed) * tf.nn.elu(score)
    variance = scaled * 0.318 / tf.cosh(score - 1) + (1 - scaled * printed) * floor**2
    model = LambertCounts(score, skewness, loc=loc, scale=tf.sqrt(variance), discrete=True)
    return model.log_prob(counts)


def poisson(score: tf.Tensor, counts: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
    return counts * score - tf.exp(score) - tf.math.lgamma(counts + 1)


class Fit:
    """Full-batch Adam on the log-posterior."""

    def __init__(
        self, log_prob: LogProb, counts: np.ndarray, hidden: np.ndarray, seed: int, steps: int
    ) -> None:
        random = np.random.default_rng(seed)
        self._start = [random.normal(0, 0.05, (keys, RANK)) for keys in SHAPE]
        self._start += [np.full((SHAPE[0], 1), np.log(counts[~hidden].mean())), np.zeros(SHAPE[1])]
        self._start += [np.log(0.5)]
        self._weights = [keras.Variable(np.float32(value)) for value in self._start]
        rate = keras.optimizers.schedules.CosineDecay(0.05, steps)
        self._optimizer = keras.optimizers.Adam(rate, beta_2=0.9)
        self._optimizer.build(self._weights)
        self._log_prob, self._counts, self._steps = log_prob, counts, steps
        self._training, self._test = np.flatnonzero(~hidden), np.flatnonzero(hidden)

    def run(self, *switches: float) -> tuple[np.ndarray, np.ndarray]:
        """`[checks, 2]` mean training and test log-probabilities, and each test cell's last."""
        for weight, value in zip(self._weights, self._start, strict=True):
            weight.assign(np.float32(value))
        for variable in self._optimizer.variables:
            variable.assign(tf.zeros_like(variable))
        setting, curves = tf.constant(switches, tf.float32), []
        for step in range(1, self._steps + 1):
            training = self._step(setting)
            if step % EVERY == 0:
                test = self._measure(setting).numpy()
                curves.append([float(training), test.mean()])
        return np.array(curves), test

    def _of(self, cells: np.ndarray, switches: tf.Tensor) -> tf.Tensor:
        rows, columns, row_bias, column_bias, log_floor = (w.value for w in self._weights)
        scores = tf.matmul(rows, columns, transpose_b=True) + row_bias + column_bias
        scores = tf.gather(tf.reshape(scores, [-1]), cells)
        return self._log_prob(scores, tf.constant(self._counts[cells]), tf.exp(log_floor), switches)

    @tf.function(jit_compile=True, autograph=False)
    def _step(self, switches: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            log_probs = self._of(self._training, switches)
            prior = sum(tf.nn.l2_loss(weight.value) for weight in self._weights[:2]) / DEVIATION**2
            loss = prior - tf.reduce_sum(log_probs)
        values = [weight.value for weight in self._weights]
        gradients = tape.gradient(loss, values, unconnected_gradients="zero")
        self._optimizer.apply(gradients, self._weights)
        return tf.reduce_mean(log_probs)

    @tf.function(jit_compile=True, autograph=False)
    def _measure(self, switches: tf.Tensor) -> tf.Tensor:
        return self._of(self._test, switches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    counts = sample(random)
    hidden = random.random(len(counts)) < 0.3
    reference, _ = Fit(poisson, counts, hidden, arguments.seed, arguments.steps).run()
    fit = Fit(lambert, counts, hidden, arguments.seed, arguments.steps)

    figure, rows = Figure((10, 6.5), layout="constrained"), []
    steps = np.arange(EVERY, arguments.steps + 1, EVERY)
    for panels, (form, printed) in zip(figure.subplots(2, 2), FORMS.items(), strict=True):
        results = {name: fit.run(*variant, printed) for name, variant in VARIANTS.items()}
        full = next(iter(results.values()))[1]
        for name, (curves, test) in results.items():
            error = np.std(test - full) / np.sqrt(len(test))
            rows.append([form, name, *curves[-1], f"{np.mean(test - full):+.4f} ± {error:.4f}"])
        for part, axes in enumerate(panels):
            for name, (skewness, scaled) in VARIANTS.items():
                style = ("k" if skewness else "r") + ("-" if scaled else "--")
                axes.plot(steps, results[name][0][:, part], style, label=name)
            axes.plot(steps, reference[:, part], ":", color="tab:blue", label="Poisson")
            lowest = min(curves[-1, part] for curves, _ in results.values())
            axes.set(xlabel="step", ylabel=f"{('training', 'test')[part]} log-probability a cell")
            axes.set(title=form, ylim=(lowest - 0.06, reference[-1, part] + 0.02))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(arguments.out / "paper-section-4-2.png", dpi=90)
    rows.append(["Poisson", "", *reference[-1], ""])
    print_table(["form", "variant", "training", "test", "less the full model's"], rows)


if __name__ == "__main__":
    main()
