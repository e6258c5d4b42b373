"""Trains with the program that `export.py` packed, on JAX's default device.

    python run.py PACK.npz

This file needs only JAX and NumPy, so copy it and the pack to any machine. `JAX_PLATFORMS` chooses
the device. Compiling is not timed. The bare products are the three of each shard's whole grid, in
the program's type and with nothing between them.
"""

import argparse
import json
import time
from pathlib import Path

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
from jaxlib import xla_client


def unpack(path: Path) -> tuple[dict, dict[str, list[np.ndarray]]]:
    """The header, and the arrays of the `cells`, the `schedules` and the `state`."""
    with np.load(path) as pack:
        header = json.loads(pack["header"].item())
        groups = {group: [] for group in header["arrays"]}
        for group, specs in header["arrays"].items():
            for number, (shape, dtype) in enumerate(specs):
                as_bytes = np.ascontiguousarray(pack[f"{group}{number}"].T)
                groups[group].append(np.frombuffer(as_bytes, dtype).reshape(shape))
    return header, groups


def train(header: dict, groups: dict[str, list[np.ndarray]], device) -> tuple[float, float]:
    """The seconds of the quickest epoch, and the loss of the last."""
    backend = jax.extend.backend.get_backend()
    program = backend.compile_and_load(header["program"], xla_client.DeviceList((device,)))
    with jax.enable_x64():  # the count of steps and the sum of losses have 64 bits
        cells, state = jax.device_put([groups["cells"], groups["state"]], device)
        seconds = []
        for epoch in range(header["epochs"]):
            schedule = jax.device_put([array[epoch] for array in groups["schedules"]], device)
            inputs = jax.block_until_ready([*cells, *schedule, *state])
            start = time.perf_counter()
            loss, *results = jax.block_until_ready(program.execute(inputs))
            seconds.append(time.perf_counter() - start)
            state = results[: len(state)]
        return min(seconds), float(loss)


def bare_seconds(steps: int, rows: int, columns: int, dim: int, dtype: str) -> float:
    """The seconds of so many steps' products. Each step needs the last, so none is left out."""

    def multiply(left, right):
        return jnp.matmul(left, right, preferred_element_type=jnp.float32).astype(dtype)

    def step(_, factors):
        theta, beta = factors
        grid = multiply(theta, beta.T)
        in_theta, in_beta = multiply(grid, beta), multiply(theta.T, grid).T
        return theta - 1e-9 * in_theta, beta - 1e-9 * in_beta

    random = np.random.default_rng(0)
    factors = tuple(jnp.asarray(random.normal(0, 0.1, (n, dim)), dtype) for n in (rows, columns))
    epoch = jax.jit(lambda start: jax.lax.fori_loop(0, steps, step, start)).lower(factors).compile()
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        jax.block_until_ready(epoch(factors))
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path)
    header, groups = unpack(parser.parse_args().pack)
    device = jax.devices()[0]
    seconds, loss = train(header, groups, device)
    bare = bare_seconds(header["steps"], *header["products"])
    rows, columns, dim, dtype = header["products"]
    print(f"{device.device_kind}: {header['steps']} steps of {rows} x {columns} x {dim}, {dtype}")
    print(f"seconds an epoch {seconds:.4g}")
    print(f"ratio to the bare products {seconds / bare:.2f}")
    print(f"final loss {loss:.6f}")


if __name__ == "__main__":
    main()
