"""A shard's loss under a likelihood, and its gradients.

Autodiff gives each cell's slope in θ·β. The chain rule through the products is written out, so that
the filled cells' slopes overwrite the empty ones in place. Adding a correction instead would cost
more passes over the shard, and lose small counts beside large ones.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from trainer.counting.selection import is_selected
from trainer.likelihoods.base import HIDDEN, Cells, Likelihood
from trainer.shards.dataset import Shard
from trainer.training.products import all_products, barrier, factor_slopes, product_type
from trainer.training.sparse import add_weighted, paired_products


@dataclasses.dataclass(frozen=True)
class Block:
    """One side of a shard: `[size, dim]` factors, and `[size]` numbers by name."""

    factors: tf.Tensor
    numbers: Mapping[str, tf.Tensor]


@dataclasses.dataclass(frozen=True)
class Slopes:
    """A loss and its gradients, in the factors and learned terms of each side."""

    loss: tf.Tensor
    factors: tuple[tf.Tensor, tf.Tensor]
    terms: tuple[dict[str, tf.Tensor], dict[str, tf.Tensor]]
    shared: dict[str, tf.Tensor]


def shard_slopes(
    likelihood: Likelihood,
    shard: Shard,
    rows: Block,
    columns: Block,
    shared: Mapping[str, Any],
    precision: str = "float32",
) -> Slopes:
    if "draws" in shard["rows"]:
        return _sampled(likelihood, shard, rows, columns, shared)
    dtype = product_type(precision, rows.factors.shape[0] * columns.factors.shape[0])
    return _dense(likelihood, shard, rows, columns, shared, dtype)


def _dense(
    likelihood: Likelihood,
    shard: Shard,
    rows: Block,
    columns: Block,
    shared: Mapping[str, Any],
    dtype: tf.DType,
) -> Slopes:
    """Three matrix products, with every cell scored."""
    products = all_products(rows.factors, columns.factors, dtype)
    at = shard["rows"]["places"] * products.shape[1] + shard["columns"]["places"]
    # Once the filled cells are known to be read, XLA hides them without copying the grid.
    products, own = barrier(products, tf.gather(tf.reshape(products, [-1]), at))
    loss, slopes, learned = _filled(likelihood, shard, own, rows, columns, shared)
    if likelihood.has_empty_loss:
        products = _only_empty(products, at, shard["rows"], shard["columns"], shard.get("bounds"))
        cells = Cells(products, rows.numbers, columns.numbers, shared)
        empty_loss, grid, more = _empty(likelihood, cells)
        loss, learned = loss + empty_loss, tf.nest.map_structure(tf.add, learned, more)
    else:
        grid = tf.zeros_like(products)
    grid = tf.cast(_overwrite(grid, at, slopes), dtype)
    factors = factor_slopes(grid, rows.factors, columns.factors)
    return Slopes(loss, factors, learned[:2], learned[2])


def _sampled(
    likelihood: Likelihood, shard: Shard, rows: Block, columns: Block, shared: Mapping[str, Any]
) -> Slopes:
    """Filled cells one by one, and the empty ones by two samples.

    Rows learn from all rows against drawn columns, and columns from all columns against drawn
    rows. Each estimate is unbiased, and no rare key takes the large step of being drawn.
    """
    places = shard["rows"]["places"], shard["columns"]["places"]
    own = paired_products(rows.factors, columns.factors, *places)
    loss, slopes, (*terms, common) = _filled(likelihood, shard, own, rows, columns, shared)
    factors = []
    for side, (block, other) in enumerate(((rows, columns), (columns, rows))):
        push = tf.zeros_like(block.factors)
        if likelihood.has_empty_loss:
            empty_loss, push, more = _drawn(likelihood, shard, side, (rows, columns), shared)
            terms[side] = tf.nest.map_structure(tf.add, terms[side], more[side])
            # Both samples estimate the same loss.
            loss += empty_loss / 2
            common = {name: slope + more[2][name] / 2 for name, slope in common.items()}
        factors.append(add_weighted(push, places[side], slopes, other.factors, places[1 - side]))
    return Slopes(loss, (factors[0], factors[1]), (terms[0], terms[1]), common)


def _drawn(
    likelihood: Likelihood,
    shard: Shard,
    side: int,
    blocks: tuple[Block, Block],
    shared: Mapping[str, Any],
) -> tuple[tf.Tensor, tf.Tensor, Any]:
    """The empty loss of one whole side against the other's draws, and that side's gradient."""
    names = ("rows", "columns")
    own, other = shard[names[side]], shard[names[1 - side]]
    draws = other["draws"]
    factors = tf.gather(blocks[1 - side].factors, draws)
    numbers = {name: tf.gather(x, draws) for name, x in blocks[1 - side].numbers.items()}
    drawn = {key: tf.gather(other[key], draws) for key in ("ids", "salts") if key in other}
    products = tf.matmul(blocks[side].factors, factors, transpose_b=True)

    # A filled cell in a drawn column is hidden; the others land on the padding row.
    count = draws.shape[0]
    slots = _overwrite(tf.fill(other["ids"].shape, -1), draws, tf.range(count))
    slot = tf.gather(slots, other["places"])
    at = tf.where(slot >= 0, own["places"] * count + slot, 0)
    products = _only_empty(products, at, own, drawn, shard.get("bounds"))
    if side == 0:
        cells = Cells(products, blocks[0].numbers, numbers, shared)
    else:
        cells = Cells(products, numbers, blocks[1].numbers, shared)
    loss, grid, learned = _empty(likelihood, cells, other["draw_weights"], 1 - side)
    return loss, tf.matmul(grid, factors), learned


def _filled(
    likelihood: Likelihood,
    shard: Shard,
    products: tf.Tensor,
    rows: Block,
    columns: Block,
    shared: Mapping[str, Any],
) -> tuple[tf.Tensor, tf.Tensor, Any]:
    places = shard["rows"]["places"], shard["columns"]["places"]
    real = places[0] > 0

    def loss(cells: Cells) -> tf.Tensor:
        row = {name: tf.gather(x, places[0]) for name, x in cells.row.items()}
        column = {name: tf.gather(x, places[1]) for name, x in cells.column.items()}
        values = tf.where(real, shard["values"], 1.0)
        losses = likelihood.filled_loss(Cells(cells.products, row, column, cells.shared), values)
        return tf.where(real, losses, 0.0)

    return _differentiate(likelihood, loss, Cells(products, rows.numbers, columns.numbers, shared))


def _empty(
    likelihood: Likelihood, cells: Cells, weights: tf.Tensor | float = 1.0, row_axis: int = 1
) -> tuple[tf.Tensor, tf.Tensor, Any]:
    """On a grid of products. `row_axis` is the axis along which a row's numbers repeat."""

    def loss(cells: Cells) -> tf.Tensor:
        row = {name: tf.expand_dims(x, row_axis) for name, x in cells.row.items()}
        column = {name: tf.expand_dims(x, 1 - row_axis) for name, x in cells.column.items()}
        return weights * likelihood.empty_loss(Cells(cells.products, row, column, cells.shared))

    return _differentiate(likelihood, loss, cells, weights)


def _differentiate(
    likelihood: Likelihood,
    loss: Callable[[Cells], tf.Tensor],
    cells: Cells,
    weights: tf.Tensor | float = 1.0,
) -> tuple[tf.Tensor, tf.Tensor, Any]:
    """The summed loss, its slopes in the products, and those in `(row, column, shared)` terms."""
    learned = (
        {name: cells.row[name] for name in likelihood.terms},
        {name: cells.column[name] for name in likelihood.terms},
        dict(cells.shared),
    )
    with tf.GradientTape() as tape:
        tape.watch((cells.products, learned))
        total = tf.reduce_sum(loss(cells))
    slopes, learned_slopes = tape.gradient(
        total, (cells.products, learned), unconnected_gradients="zero"
    )
    largest = likelihood.largest_slope * weights  # a drawn cell stands for that many
    dense = tf.nest.map_structure(tf.convert_to_tensor, learned_slopes)
    return total, tf.clip_by_value(slopes, -largest, largest), dense


def _only_empty(
    products: tf.Tensor,
    filled: tf.Tensor,
    first: Mapping[str, Any],
    second: Mapping[str, Any],
    bounds: Any,
) -> tf.Tensor:
    """A grid with its `filled` cells hidden, and those that are padding or held out."""
    products = _overwrite(products, filled, tf.fill(filled.shape, HIDDEN))
    # Adding is several times quicker than choosing.
    down, across = (tf.where(side["ids"] > 0, 0.0, HIDDEN) for side in (first, second))
    products = products + down[:, None] + across
    if bounds is None:
        return products
    observed = is_selected(first["salts"][:, None], second["salts"], bounds)
    return products + tf.where(observed, 0.0, HIDDEN)


def _overwrite(grid: tf.Tensor, at: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    flat = tf.tensor_scatter_nd_update(tf.reshape(grid, [-1]), at[:, None], values)
    return tf.reshape(flat, grid.shape)
