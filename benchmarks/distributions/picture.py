"""Draws the family for the docs.

python -m benchmarks.distributions.picture docs/images/family.png
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from tfp_lambert import SkewLambertWNormal, TailLambertWNormal

COLOURS = ("#0072b2", "#d55e00", "#009e73")
PANELS = {
    "s: skewness": (SkewLambertWNormal, [(-0.1,), (0.1,), (0.2,)]),
    "h: tailweight": (TailLambertWNormal, [(0.1,), (0.3,), (1.0,)]),
    "hh: tailweight, right_tailweight": (TailLambertWNormal, [(0.0, 0.3), (0.1, 1.0), (0.5, 0.0)]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    y = np.linspace(-6, 6, 1201)
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    columns = figure.subplots(2, 3, sharex=True, sharey="row").T
    for (plain, log), (title, (family, shapes)) in zip(columns, PANELS.items(), strict=True):
        for axes in (plain, log):
            axes.spines[["top", "right"]].set_visible(False)
            axes.plot(y, np.exp(-y * y / 2) / np.sqrt(2 * np.pi), "--", color="0.5", label="normal")
            for shape, colour in zip(shapes, COLOURS, strict=True):
                label = ", ".join(f"{value:g}" for value in shape)
                axes.plot(y, family(np.float64(0), 1, *shape).prob(y), color=colour, label=label)
        plain.set_title(title, loc="left")
        plain.legend(frameon=False, loc="upper right")
        log.set(yscale="log", ylim=(1e-5, 1), xlabel="(y - loc) / scale")
    columns[0, 0].set_ylabel("density")
    columns[0, 1].set_ylabel("density, log scale")
    figure.savefig(parser.parse_args().out, dpi=90)


if __name__ == "__main__":
    main()
