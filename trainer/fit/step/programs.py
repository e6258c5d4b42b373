"""Lets models of the same form share their compiled step.

TensorFlow keeps every program that it has compiled until the process ends, at tens of megabytes
each. It finds one again only through the same `tf.function`.
"""

import functools
import json

from trainer.fit.model_config import ModelConfig
from trainer.fit.step.objective import Objective

# These reach a step as tensors, or not at all.
_NOT_COMPILED_IN = ("seed", "prior", "period_prior", "learning_rate", "preset", "epochs")


def objective_for(model_config: ModelConfig) -> Objective:
    """The objective that all models of this form share.

    It is made from its key alone, so it cannot depend on anything that the key leaves out.
    """
    config = model_config.to_json()
    for part in (config["options"], config["training"]):
        part.update(dict.fromkeys(part.keys() & _NOT_COMPILED_IN))
    form = config | {
        "vocabulary": None,
        "vectors": {},
        "config": {},
        "shared": dict.fromkeys(model_config.shared),
    }
    return _objective(json.dumps(form))


@functools.lru_cache(16)
def _objective(form: str) -> Objective:
    return Objective(ModelConfig.from_json(json.loads(form)))
