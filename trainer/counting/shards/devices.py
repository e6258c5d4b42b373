"""What the machine that takes the steps can do."""

import tensorflow as tf


def has_kernels(strategy: tf.distribute.Strategy) -> bool:
    """Whether steps run on this process's CPU, where they can call compiled loops."""
    elsewhere = tf.distribute.TPUStrategy, tf.distribute.ParameterServerStrategy
    return not (isinstance(strategy, elsewhere) or tf.config.get_visible_devices("GPU"))
