"""Sets up the distribution strategy that `--strategy` names."""

import functools
import logging
import os
import re
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

import tensorflow as tf

from trainer.errors import InputError
from trainer.fit.distribute.cluster import EVALUATOR
from trainer.fit.distribute.devices import warn_of_idle_gpu

# A tensor travels as one protocol buffer, which holds under 2 GiB, with a header.
_MOST_BYTES_SENT = 2**31 - 2**10

logger = logging.getLogger(__name__)


class _Resolver(tf.distribute.cluster_resolver.TFConfigClusterResolver):
    """`TF_CONFIG` without its evaluator, for whose server a parameter-server chief would wait."""

    def cluster_spec(self) -> tf.train.ClusterSpec:
        jobs = super().cluster_spec().as_dict()
        jobs.pop(EVALUATOR, None)
        return tf.train.ClusterSpec(jobs)


def make_strategy(name: str) -> tf.distribute.Strategy:
    """The strategy of this name. `auto` looks only at local GPUs, and opens no connection."""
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


def check_table(strategy: tf.distribute.Strategy, keys: int, width: int) -> None:
    """Refuse a table of weights that a parameter server could not be sent, or send back."""
    size = 4 * (keys + 1) * width
    if isinstance(strategy, tf.distribute.ParameterServerStrategy) and size > _MOST_BYTES_SENT:
        raise InputError(
            f"A parameter server takes a table below 2 GiB, and this has {size / 2**30:.2f}. "
            "Lower --dim or --max-vocab, or use --strategy multi-worker."
        )


def serve() -> NoReturn:
    """Be a parameter server or one of its workers, for any number of runs, until stopped."""
    _report_lost_tasks()
    resolver = _Resolver()
    cluster, job, index = resolver.cluster_spec(), resolver.task_type, resolver.task_id
    address = cluster.task_address(job, index)
    try:
        _server = tf.distribute.Server(cluster, job, index, resolver.rpc_layer or "grpc")
    except tf.errors.OpError as error:
        raise InputError(f"Cannot listen at {address}. Give a free port in TF_CONFIG.") from error
    if job == "worker":
        warn_of_idle_gpu()
    logger.info("Serving as %s %d at %s, until Ctrl-C or SIGTERM.", job, index, address)
    while True:
        threading.Event().wait()  # `Server.join` would not notice Ctrl-C


def _multi_worker() -> tf.distribute.Strategy:
    logger.info("Waiting for every worker in TF_CONFIG.")
    try:
        return tf.distribute.MultiWorkerMirroredStrategy(_Resolver())
    except RuntimeError as error:
        raise InputError(
            "A multi-worker run must begin before any other use of TensorFlow. "
            "Start it in a new process."
        ) from error


def _parameter_server() -> tf.distribute.Strategy:
    _report_lost_tasks()
    tf.get_logger().addFilter(_brief)
    sys.unraisablehook = functools.partial(_unless_disconnected, sys.unraisablehook)
    logger.info("Waiting for every server and worker in TF_CONFIG.")
    return tf.distribute.ParameterServerStrategy(_Resolver())


def _brief(record: logging.LogRecord) -> bool:
    """The coordinator writes a page for each call that fails. One line a lost worker will do."""
    if record.levelno == logging.ERROR and "coordinator" in record.pathname:
        if lost := re.match(r"Worker (\S+) failed", record.getMessage()):
            logger.warning("Lost %s. Its shards go to the other workers.", lost[1])
        return False
    return True


def _unless_disconnected(report: Callable[[Any], object], unraisable: Any) -> None:
    """A lost server has ended the run with advice. Freeing its executor would add a traceback."""
    if not isinstance(unraisable.exc_value, tf.errors.UnavailableError):
        report(unraisable)


def _report_lost_tasks() -> None:
    """Without this, as TensorFlow's guide says, a call to a dead worker would not fail over."""
    os.environ.setdefault("GRPC_FAIL_FAST", "use_caller")


@functools.cache  # a job asks before it counts, and again when it trains
def _tpu() -> tf.distribute.Strategy:
    # Shards are read in Python, which the other hosts of a pod do not run.
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
    try:
        tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
    except tf.errors.NotFoundError as error:
        raise InputError(
            "TensorFlow finds no TPU on this machine. Run on a TPU VM with tensorflow-tpu, "
            "as docs/scaling.md shows, or leave out --strategy tpu."
        ) from error
    return tf.distribute.TPUStrategy(resolver)
