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
from trainer.counting.shards.dataset import SIDES, Shard
from trainer.fit.model_config import ModelConfig
from trainer.fit.step.products import all_products, barrier, factor_slopes, product_type
from trainer.model.encoder import Encoded
from trainer.model.likelihoods.base import HIDDEN
from trainer.model.scorer import Cells, Numbers, Scorer

Slopes = tuple[tf.Tensor, Any, Any]
"""A summed loss; its slopes in the products or the factors; and those in the learned numbers,
by name, of `[rows, columns, shared]`."""


class ShardLoss:
    """The loss of one shard, whose two `sides` are encoded."""

    def __init__(
        self, model_config: ModelConfig, shard: Shard, sides: list[Encoded], shared: Numbers
    ) -> None:
        self._model_config, self._likelihood = model_config, model_config.likelihood
        self._shard, self._sides = shard, sides
        self._places = [shard[name]["places"] for name in SIDES]
        numbers = sides[0].numbers, sides[1].numbers
        self._cells = Cells(None, *numbers, shared, Scorer(model_config.terms))

    def dense(self) -> Slopes:
        """Three matrix products, with every cell scored."""
        shard, (rows, columns) = self._shard, (side.factors for side in self._sides)
        dtype = product_type(self._model_config.options.precision, rows.shape[0] * columns.shape[0])
        products = all_products(rows, columns, dtype)
        at = self._places[0] * products.shape[1] + self._places[1]
        # Once the filled cells are known to be read, XLA hides them without copying the grid.
        products, own = barrier(products, tf.gather(tf.reshape(products, [-1]), at))
        loss, slopes, learned = self._filled(own)
        grid = tf.zeros_like(products)
        if self._likelihood.has_empty_loss:
            products = _only_empty(
                products, at, shard["rows"], shard["columns"], shard.get("bounds")
            )
            empty_loss, grid, more = self._empty(
                dataclasses.replace(self._cells, products=products)
            )
            loss, learned = loss + empty_loss, tf.nest.map_structure(tf.add, learned, more)
        grid = tf.cast(_overwrite(grid, at, slopes), dtype)
        return loss, factor_slopes(grid, rows, columns), learned

    def sampled(self, products: tf.Tensor) -> tuple[Slopes, tf.Tensor]:
        """Filled cells one by one, from their `products`, and the empty ones by two samples.

        The factors' slopes are those of the empty cells. The filled cells' slopes come apart.

        Rows learn from all rows against drawn columns, and columns from all columns against drawn
        rows. Each estimate is unbiased, and no rare key takes the large step of being drawn.
        """
        loss, slopes, learned = self._filled(products)
        of_factors = [tf.zeros_like(side.factors) for side in self._sides]
        for side in (0, 1) if self._likelihood.has_empty_loss else ():
            empty_loss, of_factors[side], more = self._drawn(side)
            learned[side] = tf.nest.map_structure(tf.add, learned[side], more[side])
            # Both samples estimate the same loss.
            loss += empty_loss / 2
            learned[2] = {name: x + more[2][name] / 2 for name, x in learned[2].items()}
        return (loss, of_factors, learned), slopes

    def _drawn(self, side: int) -> Slopes:
        """The empty loss of one whole side against the other's draws, and that side's gradient."""
        own, other = self._shard[SIDES[side]], self._shard[SIDES[1 - side]]
        draws = other["draws"]
        factors = tf.gather(self._sides[1 - side].factors, draws)
        numbers = {name: tf.gather(x, draws) for name, x in self._sides[1 - side].numbers.items()}
        drawn = {key: tf.gather(other[key], draws) for key in ("ids", "salts") if key in other}
        products = tf.matmul(self._sides[side].factors, factors, transpose_b=True)

        # A filled cell in a drawn column is hidden; the others land on the padding row.
        count = draws.shape[0]
        slots = _overwrite(tf.fill(other["ids"].shape, -1), draws, tf.range(count))
        slot = tf.gather(slots, other["places"])
        at = tf.where(slot >= 0, own["places"] * count + slot, 0)
        products = _only_empty(products, at, own, drawn, self._shard.get("bounds"))
        changes: dict[str, Any] = {"products": products, ("column", "row")[side]: numbers}
        cells = dataclasses.replace(self._cells, **changes)
        loss, grid, learned = self._empty(cells, other["draw_weights"], 1 - side)
        return loss, tf.matmul(grid, factors), learned

    def _filled(self, products: tf.Tensor) -> Slopes:
        is_cell = self._places[0] > 0
        values = tf.where(is_cell, self._shard["values"], 1.0)
        return self._differentiate(
            lambda cells: tf.where(is_cell, self._likelihood.filled_loss(cells, values), 0.0),
            dataclasses.replace(self._cells, products=products),
            lambda number, side: tf.gather(number, self._places[side]),
        )

    def _empty(self, grid: Cells, weights: tf.Tensor | float = 1.0, row_axis: int = 1) -> Slopes:
        """`row_axis` is the axis of the grid along which a row's numbers repeat."""
        return self._differentiate(
            lambda cells: weights * self._likelihood.empty_loss(cells),
            grid,
            lambda number, side: tf.expand_dims(number, abs(row_axis - side)),
            weights,
        )

    def _differentiate(
        self,
        loss: Callable[[Cells], tf.Tensor],
        cells: Cells,
        spread: Callable[[tf.Tensor, int], tf.Tensor],
        weights: tf.Tensor | float = 1.0,
    ) -> Slopes:
        """`spread` makes a side's number broadcast against the products."""
        sides, offsets = (cells.row, cells.column), self._model_config.encoders[0].offsets
        learned = [*({name: own[name] for name in offsets} for own in sides), dict(cells.shared)]
        with tf.GradientTape() as tape:
            tape.watch((cells.products, learned))
            row, column = ({k: spread(x, side) for k, x in sides[side].items()} for side in (0, 1))
            total = tf.reduce_sum(loss(dataclasses.replace(cells, row=row, column=column)))
        slopes, of_learned = tape.gradient(total, (cells.products, learned), None, "zero")
        largest = self._model_config.recipe.clip * weights  # a drawn cell stands for that many
        dense = tf.nest.map_structure(tf.convert_to_tensor, of_learned)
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
