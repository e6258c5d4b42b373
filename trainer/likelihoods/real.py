"""Lambert Matrix Factorization of real values: the paper's section 2.2."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import tensorflow as tf
from tensorflow_probability.python import distributions as tfd

from tfp_lambert import SkewLambertW, SkewLambertWNormal
from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.likelihoods import skewness
from trainer.likelihoods.base import Cells, Constants, Likelihood, Recipe
from trainer.likelihoods.table_statistics import sample_values

# Where values repeat exactly, the likelihood has no maximum without these floors.
_LEAST_SCALE = 1e-3
_LEAST_FREEDOM = 0.5


class Real(Likelihood):
    """A skewed distribution whose median is bilinear. A cell without a value is missing.

    ```none
    X ~ SkewLambertW(base, centre + unit μ, scale, γ)
    ```

    `centre` and `unit` are fixed by the data, so that its units do not matter to training.
    """

    defaults: ClassVar[Mapping[str, Any]] = {
        "base": "student-t",
        "skewness": None,
        "max_skewness": 1.0,
    }
    terms: ClassVar[Mapping[str, float]] = {"bias": 1.0}
    has_empty_loss = False

    @classmethod
    def defaults_for(cls, counts: Counts) -> Mapping[str, Any]:
        values = sample_values(counts)
        unit = np.clip(values, *np.quantile(values, [0.01, 0.99])).std() or values.std()
        if values.min() == values.max():
            raise InputError(f"Every value is {values[0]:g}, so there is no spread to model.")
        centre = float(np.median(values))
        if np.spacing(np.float32(abs(centre))) > _LEAST_SCALE * unit:
            raise InputError(
                f"The values lie near {centre:g} but spread by only {unit:g}, which training's "
                "seven digits cannot hold. Subtract that number from them first."
            )
        return {**cls.defaults, "centre": centre, "unit": float(unit)}

    def recipe(self, counts: Counts, dim: int, preset: str) -> Recipe:
        return Recipe(
            learning_rate=0.15,
            prior=10.0,
            prior_step=3.0,
            epochs={"fast": 8, "balanced": 16, "best": 32}[preset],
            noise=0.1 / math.sqrt(dim),
            information=50.0,
        )

    def constants(self, counts: Counts) -> tuple[Constants, Constants]:
        return {"bias": np.zeros(counts.shape[0])}, {"bias": np.zeros(counts.shape[1])}

    def shared(self, counts: Counts) -> dict[str, float]:
        freedom = {"log_freedom": math.log(4.0)} if self.settings["base"] == "student-t" else {}
        return {"log_scale": -0.5, **freedom, **skewness.start(self.settings)}

    def parameters(self, shared: Mapping[str, Any]) -> dict[str, Any]:
        parameters = {
            "scale": self.settings["unit"] * (_LEAST_SCALE + tf.exp(shared["log_scale"])),
            "skewness": skewness.bounded(self.settings, shared),
        }
        if "log_freedom" in shared:
            parameters["df"] = _LEAST_FREEDOM + tf.exp(shared["log_freedom"])
        return parameters

    def distribution(self, cells: Cells) -> SkewLambertW:
        loc = self.settings["centre"] + self.settings["unit"] * cells.score
        own = self.parameters(cells.shared)
        if "df" not in own:
            return SkewLambertWNormal(loc, **own)
        return SkewLambertW(tfd.StudentT(own.pop("df"), 0.0, 1.0), loc, **own)

    def filled_loss(self, cells: Cells, values: tf.Tensor) -> tf.Tensor:
        return -self.distribution(cells).log_prob(values)
