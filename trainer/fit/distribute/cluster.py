"""This process's place in a cluster, from the `TF_CONFIG` environment variable.

It is read without TensorFlow, so that a mistake is reported before any input is counted.
"""

import dataclasses
import json
import logging
import os

from trainer.errors import InputError

_SEE = "See docs/scaling.md for an example."
_TRAINING_JOBS = {
    "multi-worker": ("chief", "worker"),
    "parameter-server": ("chief", "worker", "ps"),
}
# TensorFlow lets this job run beside a cluster, and need not find it listed there.
EVALUATOR = "evaluator"

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Task:
    """One process of a run."""

    chief: bool = True  # it writes the checkpoints and the model
    serves: bool = False  # it only lends its memory or its processors to the chief
    idle: bool = False  # it has no part in the run


def find_task(strategy: str) -> Task:
    """This process's part in a run under `--strategy`. Raises `InputError` if `TF_CONFIG` errs."""
    if strategy not in _TRAINING_JOBS:
        return Task()
    cluster, job, index = _read(strategy)
    if job == EVALUATOR:
        logger.info("An evaluator has nothing to do here. With --holdout, the chief evaluates.")
        return Task(chief=False, idle=True)
    jobs = _TRAINING_JOBS[strategy]
    missing = [name for name in jobs if name not in cluster]
    if missing and strategy == "parameter-server":
        raise InputError(
            f'--strategy {strategy} needs a "{missing[0]}" in TF_CONFIG\'s cluster. {_SEE}'
        )
    unused = [name for name in cluster if name not in jobs]
    if unused:
        raise InputError(
            f'--strategy {strategy} has no use for "{unused[0]}". Remove it from TF_CONFIG.'
        )
    if len(cluster.get("chief", ())) > 1:
        raise InputError("TF_CONFIG names several chiefs. Keep one, and make the others workers.")
    if index not in range(len(cluster.get(job, ()))):
        raise InputError(f"TF_CONFIG's task, {job} {index}, is not in its cluster. Count from 0.")
    chief = (job, index) == ("chief" if "chief" in cluster else "worker", 0)
    return Task(chief, serves=strategy == "parameter-server" and not chief)


def refuse_ignored_cluster(strategy: str) -> None:
    """Refuses a local strategy in one of several tasks, which would overwrite each other's model.

    Job schedulers set `TF_CONFIG` even for one process, which loses nothing by ignoring it.
    """
    if strategy in _TRAINING_JOBS:
        return
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        sizes = {job: len(tasks) for job, tasks in config["cluster"].items() if tasks}
        is_evaluator = (config.get("task") or {}).get("type") == EVALUATOR
    except (ValueError, KeyError, TypeError, AttributeError):  # it describes no cluster
        return
    sizes.pop(EVALUATOR, None)
    tasks = sum(sizes.values()) + is_evaluator
    if tasks > 1:
        together = "parameter-server" if "ps" in sizes else "multi-worker"
        raise InputError(
            f"TF_CONFIG names {tasks} tasks, and with --strategy {strategy} each would train a "
            f"model of its own.\nTo train one together, give --strategy {together}. To train "
            "alone, unset TF_CONFIG."
        )


def _read(strategy: str) -> tuple[dict[str, list[str]], str, int]:
    """The cluster's addresses by job, without any evaluator, and this task's job and index."""
    text = os.environ.get("TF_CONFIG")
    if not text:
        raise InputError(f"--strategy {strategy} needs the environment variable TF_CONFIG. {_SEE}")
    try:
        config = json.loads(text)
        cluster = {job: addresses for job, addresses in config["cluster"].items() if addresses}
        cluster.pop(EVALUATOR, None)
        job, index = str(config["task"]["type"]), int(config["task"]["index"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f'TF_CONFIG must be JSON with a "cluster", and a "task" with a "type" and an "index". '
            f"{_SEE}"
        ) from error
    for name, addresses in cluster.items():
        if not isinstance(addresses, list) or not all(map(_is_address, addresses)):
            raise InputError(f'In TF_CONFIG, "{name}" must be a list of "host:port". {_SEE}')
    return cluster, job, index


def _is_address(address: object) -> bool:
    host, _, port = str(address).rpartition(":")
    return bool(host) and port.isdecimal() and 0 < int(port) < 2**16
