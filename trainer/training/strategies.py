"""Sets up the distribution strategy that `--strategy` names."""

import tensorflow as tf


def make_strategy(name: str) -> tf.distribute.Strategy:
    if name == "mirrored" or len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that writes checkpoints and the model."""
    return strategy.extended.should_checkpoint
