"""This process's place in a cluster, from the `TF_CONFIG` environment variable.

It is read without TensorFlow, so that a mistake is reported before any input is counted.
"""

import dataclasses
import json
import os

from trainer.errors import InputError

_SEE = "See docs/scaling.md for an example."
# For each strategy: the jobs that it needs, and the others that it allows.
_JOBS = {
    "multi-worker": (("worker",), ("chief",)),
    "parameter-server": (("chief", "worker", "ps"), ()),
}


@dataclasses.dataclass(frozen=True)
class Task:
    """One process of a run.

    Attributes:
        chief: it writes the checkpoints and the model.
        serves: it only lends its memory or its processors to a parameter-server chief.
    """

    chief: bool = True
    serves: bool = False


def find_task(strategy: str) -> Task:
    if strategy not in _JOBS:
        return Task()
    cluster, job, index = _read(strategy)
    needed, allowed = _JOBS[strategy]
    for name in (name for name in needed if name not in cluster):
        raise InputError(f'--strategy {strategy} needs a "{name}" in TF_CONFIG\'s cluster. {_SEE}')
    for name in (name for name in cluster if name not in needed + allowed):
        raise InputError(
            f'--strategy {strategy} has no use for "{name}". Remove it from TF_CONFIG.'
        )
    if len(cluster.get("chief", ())) > 1:
        raise InputError("TF_CONFIG names several chiefs. Keep one, and make the others workers.")
    if index not in range(len(cluster.get(job, ()))):
        raise InputError(f"TF_CONFIG's task, {job} {index}, is not in its cluster. Count from 0.")
    chief = (job, index) == ("chief" if "chief" in cluster else "worker", 0)
    return Task(chief, serves=strategy == "parameter-server" and not chief)


def _read(strategy: str) -> tuple[dict[str, list[str]], str, int]:
    if not (text := os.environ.get("TF_CONFIG")):
        raise InputError(f"--strategy {strategy} needs the environment variable TF_CONFIG. {_SEE}")
    try:
        config = json.loads(text)
        cluster = {job: addresses for job, addresses in config["cluster"].items() if addresses}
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
