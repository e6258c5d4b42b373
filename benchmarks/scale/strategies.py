"""Each strategy, and the sampled mode, against one device on the same counts.

    unshare -rn sh -c 'ip link set lo up && python -m benchmarks.scale.strategies COUNTS BENCHMARKS'

All the processes share this machine, so the times show a strategy's cost and not its gain.
TensorFlow's servers listen on every interface; hence the network namespace.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import trainer
from benchmarks import quality
from benchmarks.processes import LAMBERT, Usage, measure
from trainer.cli.output import print_table

TWO_DEVICES = """
import sys, tensorflow as tf
from trainer.cli.main import main
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
sys.exit(main(sys.argv[1:]))
"""
CLUSTERS = {
    "multi-worker": {"worker": ["127.0.0.1:20000", "127.0.0.1:20001"]},
    "parameter-server": {
        "chief": ["127.0.0.1:20010"],
        "ps": ["127.0.0.1:20011"],
        "worker": ["127.0.0.1:20012", "127.0.0.1:20013"],
    },
}
SET_UPS = ("one device", "sampled mode", "mirrored", *CLUSTERS)


def train(set_up: str, arguments: list[str]) -> Usage:
    arguments = [*arguments, "--mode", "sampled" if set_up == "sampled mode" else "dense"]
    if set_up in ("one device", "sampled mode"):
        return measure(*LAMBERT, *arguments)
    arguments = [*arguments, "--strategy", set_up]
    if set_up == "mirrored":
        return measure(sys.executable, "-c", TWO_DEVICES, *arguments)
    chief, *others = (
        json.dumps({"cluster": CLUSTERS[set_up], "task": {"type": job, "index": index}})
        for job, addresses in CLUSTERS[set_up].items()
        for index in range(len(addresses))
    )
    with contextlib.ExitStack() as stack:
        for config in others:
            environment = {**os.environ, "TF_CONFIG": config}
            other = stack.enter_context(subprocess.Popen([*LAMBERT, *arguments], env=environment))
            stack.callback(other.kill)
        return measure(*LAMBERT, *arguments, TF_CONFIG=chief)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts")
    parser.add_argument("benchmarks", type=Path)
    parser.add_argument("--dim", default="100")
    parser.add_argument("--only", nargs="+", choices=SET_UPS, default=SET_UPS)
    arguments = parser.parse_args()
    rows = []
    for set_up in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            out = f"{folder}/model"
            options = ["--dim", arguments.dim, "--holdout", "0.05", "--out", out]
            options += ["--power", 0.4, "--spelling", 0.5]
            usage = train(set_up, ["train", arguments.counts, *options])
            held_out = trainer.load(out).specification.holdout["log_likelihood"]
            figures = quality.figures(quality.score(out, arguments.benchmarks, resamples=0))
        rows.append([set_up, held_out, *figures, round(usage.seconds)])
        print(*rows[-1], file=sys.stderr)
    print_table(["set-up", "held-out log-likelihood", *quality.FIGURES, "seconds"], rows)


if __name__ == "__main__":
    main()
