"""What the machine that takes the steps can do."""

import tensorflow as tf

from trainer.config.counting import ResourceOptions

_CORES = ResourceOptions().cores


def has_kernels(strategy: tf.distribute.Strategy) -> bool:
    """Whether steps run on this process's CPU, where they can call compiled loops."""
    elsewhere = tf.distribute.TPUStrategy, tf.distribute.ParameterServerStrategy
    return not (isinstance(strategy, elsewhere) or tf.config.get_visible_devices("GPU"))


def cores() -> int:
    """As `--threads` has set them."""
    return tf.config.threading.get_intra_op_parallelism_threads() or _CORES
