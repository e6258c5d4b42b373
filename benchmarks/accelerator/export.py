"""Packs the program that trains on an accelerator, with its counts and its start, into one file.

    python -m benchmarks.accelerator.export TEXT PACK.npz [--words 1000000] [--dim 300] [--check]

The program is one epoch of `model.fit` on a recent GPU, as StableHLO. `run.py` trains with it, and
needs neither TensorFlow nor this project. This command needs no accelerator.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

import trainer
from trainer.counting.shards.dataset import Order, Shard
from trainer.counting.shards.devices import CPU_AS_GPU, standing_in
from trainer.counting.shards.resident import ResidentShards, Schedule
from trainer.fit.step.form import LossForm
from trainer.fit.step.products import Multiplier

MOST_BYTES = 15_000_000
# The start is rounded to steps of this share of its largest weight, so that it packs well.
START_STEP = 1 / 64


def first_lines(path: Path, words: int) -> Iterator[list[str]]:
    """The tokens of a text's lines, until there have been so many."""
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            tokens = line.split()[:words]
            yield tokens
            words -= len(tokens)
            if not words:
                return


def round_start(model: trainer.MatrixFactorization) -> None:
    for table, _ in model.tables.sides:
        weights = table.numpy()
        step = 2 ** np.floor(np.log2(START_STEP * abs(weights).max()))
        table.assign(np.round(weights / step) * step)


def epoch_program(
    model: trainer.MatrixFactorization, cells: Shard, schedule: Schedule
) -> tuple[str, list[tf.Variable]]:
    """The text of an epoch, and the variables that it takes after the cells and the schedule.

    Its results begin with the loss, and then the new values of those variables.
    """
    model.make_train_function()
    take_steps = model.train_function.program
    steps = len(schedule.numbers)
    variables = take_steps.get_concrete_function(cells, schedule, tf.constant(steps)).variables

    @tf.function(jit_compile=True, autograph=False)
    def epoch(cells, schedule):
        for variable in variables:  # a function takes its variables in the order of first use
            variable.read_value()
        model.loss_tracker.reset_state()
        logs = take_steps(cells, schedule, tf.constant(steps))
        return [logs["loss"], *(variable.read_value() for variable in variables)]

    taken = epoch.get_concrete_function(cells, schedule).captured_inputs
    assert [id(handle) for handle in taken] == [id(variable.handle) for variable in variables]
    return epoch.experimental_get_compiler_ir(cells, schedule)(stage="stablehlo"), list(variables)


def pack(model: trainer.MatrixFactorization, dataset: tf.data.Dataset, epochs: int, out: Path):
    """Writes what `run.unpack` reads. Each array's bytes go by significance, to compress better."""
    shards, steps = dataset.shards, len(dataset)
    order = Order(model.model_config.model_options.seed, steps)
    resident = ResidentShards(shards, CPU_AS_GPU.name, order, lambda: 0)
    schedules = [resident.take(steps, steps) for _ in range(epochs)]
    model.optimizer.plan_decay(epochs * steps, updates_per_step=model.updates_per_step)
    program, variables = epoch_program(model, resident.cells, schedules[0])

    groups = {
        "cells": tf.nest.flatten(resident.cells),
        "schedules": [np.stack(one) for one in zip(*map(tf.nest.flatten, schedules), strict=True)],
        "state": [variable.numpy() for variable in variables],
    }
    rows, columns = (blocks.size for blocks in shards.layout.sides)
    multiplier = Multiplier.for_grid(LossForm.of(model.model_config, CPU_AS_GPU), rows * columns)
    header = {
        "program": program,
        "epochs": epochs,
        "steps": steps,
        "products": [rows, columns, model.model_config.model_options.dim, multiplier.dtype.name],
        "arrays": {group: [] for group in groups},
    }
    planes = {}
    for group, tensors in groups.items():
        for number, array in enumerate(map(np.asarray, tensors)):
            header["arrays"][group].append([array.shape, array.dtype.name])
            as_bytes = array.reshape(-1, 1).view(np.uint8)
            planes[f"{group}{number}"] = np.ascontiguousarray(as_bytes.T)
    with out.open("wb") as file:
        np.savez_compressed(file, header=np.bytes_(json.dumps(header)), **planes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="its tokens are separated by spaces")
    parser.add_argument("pack", type=Path)
    parser.add_argument("--words", type=int, default=1_000_000, help="how many to count")
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--model")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--mode", default="auto")
    parser.add_argument("--block-size", type=int)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--check", action="store_true", help="train in TensorFlow too")
    arguments = parser.parse_args()

    counts = trainer.count_tokens(list(first_lines(arguments.text, arguments.words)), min_count=5)
    with standing_in(CPU_AS_GPU):
        dataset = counts.dataset(mode=arguments.mode, block_size=arguments.block_size)
        model = trainer.MatrixFactorization(
            counts, arguments.dim, arguments.model, precision=arguments.precision
        )
        model.compile()
    round_start(model)
    epochs = arguments.epochs or model.default_epochs(dataset)
    pack(model, dataset, epochs, arguments.pack)
    size = arguments.pack.stat().st_size
    print(f"words {counts.shape[0]:,}\nfilled cells {counts.filled:,}\nmegabytes {size / 1e6:.2f}")
    if arguments.check:
        history = model.fit(dataset, epochs=epochs, verbose=0).history
        print(f"final loss {history['loss'][-1]:.6f}")
    if size > MOST_BYTES:
        print(f"That is over {MOST_BYTES:,} bytes. Lower --words or --dim.", file=sys.stderr)
    return int(size > MOST_BYTES)


if __name__ == "__main__":
    sys.exit(main())
