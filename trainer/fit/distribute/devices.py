"""Says which devices train, and notices a GPU that TensorFlow cannot use."""

import functools
import glob
import logging
import os

import tensorflow as tf

# NVIDIA's driver makes a file for each GPU. Under WSL, Windows lends its library instead.
_SIGNS_OF_A_GPU = ("/dev/nvidia[0-9]*", "/usr/lib/wsl/lib/libcuda.so*")

logger = logging.getLogger(__name__)


def name_devices(strategy: tf.distribute.Strategy, variable: tf.Variable) -> str:
    """Such as `the CPU` or `2 GPUs (Tesla T4)`, going by where one of the weights was put."""
    if isinstance(strategy, tf.distribute.ParameterServerStrategy):
        return "the cluster's workers"
    device = tf.DeviceSpec.from_string(variable.device)
    count = strategy.num_replicas_in_sync
    name = f"the {device.device_type}" if count == 1 else f"{count} {device.device_type}s"
    if device.device_type == "GPU":
        details = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
        name += f" ({details.get('device_name', 'unnamed')})"
    return name


@functools.cache
def warn_of_idle_gpu() -> None:
    """Warns of a GPU that TensorFlow cannot use: once a process, and not if it is hidden."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    there = any(map(glob.glob, _SIGNS_OF_A_GPU))
    if there and not hidden and not tf.config.list_physical_devices("GPU"):
        logger.warning(
            "This machine has an NVIDIA GPU that TensorFlow cannot use, so it stays idle. "
            'In the tfp-lambert folder, run: pip install ".[gpu]"'
        )
