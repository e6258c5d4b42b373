"""Sets up the distribution strategy that `--strategy` names."""

import logging
import os
import re
import threading
from typing import NoReturn

import tensorflow as tf

from trainer.errors import InputError

logger = logging.getLogger(__name__)


def make_strategy(name: str) -> tf.distribute.Strategy:
    """`auto` looks only at this machine's GPUs, and opens no connection."""
    if name == "multi-worker":
        return _multi_worker()
    if name == "parameter-server":
        return _parameter_server()
    if name == "tpu":
        return _tpu()
    gpus = tf.config.list_logical_devices("GPU")
    if name == "mirrored" or len(gpus) > 1:
        return tf.distribute.MirroredStrategy(gpus or tf.config.list_logical_devices("CPU"))
    return tf.distribute.get_strategy()


def serve() -> NoReturn:
    """Be a parameter server or one of its workers, for any number of runs, until stopped."""
    _report_lost_tasks()
    resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    cluster, job, index = resolver.cluster_spec(), resolver.task_type, resolver.task_id
    address = cluster.task_address(job, index)
    try:
        _server = tf.distribute.Server(cluster, job, index, resolver.rpc_layer or "grpc")
    except tf.errors.OpError as error:
        raise InputError(f"Cannot listen at {address}. Give a free port in TF_CONFIG.") from error
    logger.info("Serving as %s %d at %s, until Ctrl-C or SIGTERM.", job, index, address)
    while True:
        threading.Event().wait()  # `Server.join` would not notice Ctrl-C


def _multi_worker() -> tf.distribute.Strategy:
    logger.info("Waiting for every worker in TF_CONFIG.")
    try:
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError as error:
        raise InputError(
            "A multi-worker run must begin before any other use of TensorFlow. "
            "Start it in a new process."
        ) from error


def _parameter_server() -> tf.distribute.Strategy:
    _report_lost_tasks()
    tf.get_logger().addFilter(_brief)
    logger.info("Waiting for every server and worker in TF_CONFIG.")
    resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    return tf.distribute.ParameterServerStrategy(resolver)


def _brief(record: logging.LogRecord) -> bool:
    """The coordinator writes a page for each call that fails. One line a lost worker will do."""
    if record.levelno == logging.ERROR and "coordinator" in record.pathname:
        if lost := re.match(r"Worker (\S+) failed", record.getMessage()):
            logger.warning("Lost %s. Its shards go to the other workers.", lost[1])
        return False
    return True


def _report_lost_tasks() -> None:
    """Without this, as TensorFlow's guide says, a call to a dead worker would not fail over."""
    os.environ.setdefault("GRPC_FAIL_FAST", "use_caller")


def _tpu() -> tf.distribute.Strategy:
    # Shards are read in Python, which the other hosts of a pod do not run.
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
    try:
        tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
    except tf.errors.NotFoundError as error:
        raise InputError(
            "TensorFlow finds no TPU on this machine. Run on a TPU VM with its build of "
            "TensorFlow, or leave out --strategy tpu."
        ) from error
    return tf.distribute.TPUStrategy(resolver)
