"""A shard's loss under a likelihood, and its gradients.

Autodiff gives each cell's gradient in its product θ·β. The chain rule through the products is
written out, so that the filled cells' gradients overwrite the empty ones in place. Adding a
correction instead would cost more passes over the shard, and lose small counts beside large ones.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import tensorflow as tf

from trainer.counting.selection import is_selected
from trainer.counting.shards.dataset import SIDES, Shard, cell_places
from trainer.fit.step.form import LossForm
from trainer.fit.step.products import Multiplier, barrier
from trainer.model.likelihoods.base import HIDDEN
from trainer.model.scorer import Cells, Scorer


class Parameters(NamedTuple):
    """All that a shard's cells depend on. A gradient in them has the same form."""

    factors: list[tf.Tensor]  # θ and β, each `[block size, dim]`
    per_key: list[dict[str, tf.Tensor]]  # the rows' and the columns' `[block size]` biases and such
    shared: dict[str, tf.Tensor]  # the scalars that all cells share


class _Part(NamedTuple):
    """The summed loss of some cells, and its gradients."""

    loss: tf.Tensor
    in_products: tf.Tensor
    in_per_key: list[dict[str, tf.Tensor]]  # in the learned ones only
    in_shared: dict[str, tf.Tensor]


class ShardLoss:
    """The loss of one shard at given parameters.

    Args:
        form: names the likelihood and the terms of the score.
        shard: as the dataset gives it, plus `cell_weights`, the `[cells]` weights of the filled
            cells, and `measured`, the likelihood's `measured_tensors`.
        parameters: those of the shard's two blocks.
    """

    def __init__(self, form: LossForm, shard: Shard, parameters: Parameters) -> None:
        self._form = form
        self._likelihood = form.likelihood(shard["measured"])
        self._shard = shard
        self._parameters = parameters
        self._places = cell_places(shard)
        row, column = parameters.per_key
        self._cells = Cells(None, row, column, parameters.shared, Scorer(form.terms))

    def dense(self) -> tuple[tf.Tensor, Parameters]:
        """The loss and its gradient by three matrix products, with every cell scored."""
        shard = self._shard
        rows, columns = self._parameters.factors
        multiplier = Multiplier.for_grid(self._form, rows.shape[0] * columns.shape[0])
        products = multiplier.all_products(rows, columns)
        filled_at = self._places[0] * products.shape[1] + self._places[1]
        filled_products = tf.gather(tf.reshape(products, [-1]), filled_at)
        # Once the filled cells are known to be read, XLA hides them without copying the grid.
        products, filled_products = barrier(products, filled_products)

        filled = self._filled(filled_products)
        loss, in_per_key, in_shared = filled.loss, filled.in_per_key, filled.in_shared
        in_grid = tf.zeros_like(products)
        if self._likelihood.has_empty_loss:
            products = _only_empty(
                products, filled_at, shard["rows"], shard["columns"], shard.get("bounds")
            )
            grid = dataclasses.replace(self._cells, products=products)
            empty = self._empty(grid, shard["weight"], first_side=0)
            loss += empty.loss
            in_grid = empty.in_products
            in_per_key = tf.nest.map_structure(tf.add, in_per_key, empty.in_per_key)
            in_shared = tf.nest.map_structure(tf.add, in_shared, empty.in_shared)

        in_grid = _overwrite(in_grid, filled_at, filled.in_products)
        in_factors = multiplier.factor_gradients(in_grid, rows, columns)
        return loss, self._gradient(in_factors, in_per_key, in_shared)

    def sampled(self, filled_products: tf.Tensor) -> tuple[tf.Tensor, Parameters, tf.Tensor]:
        """The filled cells one by one, and the empty ones by two samples.

        Rows learn from all rows against drawn columns, and columns from all columns against drawn
        rows. Each estimate is unbiased, and no rare key takes the large step of being drawn.

        Args:
            filled_products: `[cells]` θ·β of the filled cells.

        Returns:
            The loss; its gradient, which still lacks the filled cells' part in the factors; and its
            `[cells]` gradient in `filled_products`, from which that part follows.
        """
        filled = self._filled(filled_products)
        loss, in_per_key, in_shared = filled.loss, list(filled.in_per_key), filled.in_shared
        in_factors = [tf.zeros_like(factors) for factors in self._parameters.factors]
        if self._likelihood.has_empty_loss:
            for side in (0, 1):
                empty, in_factors[side] = self._against_draws(side)
                in_per_key[side] = tf.nest.map_structure(
                    tf.add, in_per_key[side], empty.in_per_key[side]
                )
                # Both samples estimate the same loss, so each counts half.
                loss += empty.loss / 2
                in_shared = {name: x + empty.in_shared[name] / 2 for name, x in in_shared.items()}
        return loss, self._gradient(in_factors, in_per_key, in_shared), filled.in_products

    def _against_draws(self, side: int) -> tuple[_Part, tf.Tensor]:
        """The empty cells of one whole side and the other's draws, and that side's gradient."""
        block, other = self._shard[SIDES[side]], self._shard[SIDES[1 - side]]
        draws = other["draws"]
        drawn_factors = tf.gather(self._parameters.factors[1 - side], draws)
        drawn_parameters = _gather_each(self._parameters.per_key[1 - side], draws)
        drawn_block = {
            key: tf.gather(other[key], draws) for key in ("ids", "salts") if key in other
        }
        multiplier = Multiplier.in_float32(self._form)
        products = multiplier.all_products(self._parameters.factors[side], drawn_factors)

        # A filled cell in a drawn column is hidden; the others land on the padding row.
        count = draws.shape[0]
        draw_of_place = _overwrite(tf.fill(other["ids"].shape, -1), draws, tf.range(count))
        draw_of_cell = tf.gather(draw_of_place, other["places"])
        filled_at = tf.where(draw_of_cell >= 0, block["places"] * count + draw_of_cell, 0)
        products = _only_empty(products, filled_at, block, drawn_block, self._shard.get("bounds"))

        if side == 0:
            grid = dataclasses.replace(self._cells, products=products, column=drawn_parameters)
        else:
            grid = dataclasses.replace(self._cells, products=products, row=drawn_parameters)
        empty = self._empty(grid, self._shard["weight"] * other["draw_weights"], first_side=side)
        return empty, multiplier.contract(empty.in_products, drawn_factors, 0)

    def _filled(self, products: tf.Tensor) -> _Part:
        is_cell = self._places[0] > 0
        values = tf.where(is_cell, self._shard["values"], 1.0)

        def losses(cells: Cells) -> tf.Tensor:
            return tf.where(is_cell, self._likelihood.filled_loss(cells, values), 0.0)

        def spread(number: tf.Tensor, side: int) -> tf.Tensor:
            return tf.gather(number, self._places[side])

        cells = dataclasses.replace(self._cells, products=products)
        return self._differentiate(losses, cells, spread, self._shard["cell_weights"])

    def _empty(self, grid: Cells, weights: tf.Tensor, first_side: int) -> _Part:
        """`first_side` is the side whose keys run down the grid."""

        def spread(number: tf.Tensor, side: int) -> tf.Tensor:
            return number[:, None] if side == first_side else number[None, :]

        return self._differentiate(self._likelihood.empty_loss, grid, spread, weights)

    def _differentiate(
        self,
        losses: Callable[[Cells], tf.Tensor],
        cells: Cells,
        spread: Callable[[tf.Tensor, int], tf.Tensor],
        weights: tf.Tensor,
    ) -> _Part:
        """Sums the weighted `losses` of some cells, and clips each cell's gradient.

        `spread` makes a side's `[block size]` number broadcast against the products.
        """
        learned = [
            {name: side[name] for name in self._form.learned} for side in (cells.row, cells.column)
        ]
        sources = cells.products, learned, dict(cells.shared)
        with tf.GradientTape() as tape:
            tape.watch(sources)
            row = {name: spread(number, 0) for name, number in cells.row.items()}
            column = {name: spread(number, 1) for name, number in cells.column.items()}
            spread_cells = dataclasses.replace(cells, row=row, column=column)
            total = tf.reduce_sum(weights * losses(spread_cells))
        gradients = tape.gradient(total, sources, unconnected_gradients="zero")
        in_products, in_per_key, in_shared = tf.nest.map_structure(tf.convert_to_tensor, gradients)
        largest = self._form.clip * abs(weights)  # a drawn cell stands for that many
        return _Part(total, tf.clip_by_value(in_products, -largest, largest), in_per_key, in_shared)

    def _gradient(
        self,
        in_factors: list[tf.Tensor],
        in_learned: list[dict[str, tf.Tensor]],
        in_shared: dict[str, tf.Tensor],
    ) -> Parameters:
        """Gives the numbers that are not learned a gradient of 0."""
        zeros = tf.nest.map_structure(tf.zeros_like, self._parameters.per_key)
        return Parameters(
            in_factors, [zeros[side] | in_learned[side] for side in (0, 1)], in_shared
        )


def _gather_each(tensors: Mapping[str, tf.Tensor], places: tf.Tensor) -> dict[str, tf.Tensor]:
    return {name: tf.gather(tensor, places) for name, tensor in tensors.items()}


def _only_empty(
    products: tf.Tensor,
    filled_at: tf.Tensor,
    first: Mapping[str, Any],
    second: Mapping[str, Any],
    bounds: tf.Tensor | None,
) -> tf.Tensor:
    """A grid with its filled cells hidden, and those that are padding or held out.

    Args:
        products: the grid.
        filled_at: the filled cells' positions in the flattened grid.
        first: the `ids` and any `salts` of the keys that run down the grid.
        second: the same of those that run across.
        bounds: the shard's, if cells are held out.
    """
    products = _overwrite(products, filled_at, tf.fill(filled_at.shape, HIDDEN))
    # Adding is several times quicker than choosing.
    down = tf.where(first["ids"] > 0, 0.0, HIDDEN)
    across = tf.where(second["ids"] > 0, 0.0, HIDDEN)
    products = products + down[:, None] + across
    if bounds is None:
        return products
    observed = is_selected(first["salts"][:, None], second["salts"], bounds)
    return products + tf.where(observed, 0.0, HIDDEN)


def _overwrite(grid: tf.Tensor, at: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """The grid with `values` at these positions of its flattened form."""
    flat = tf.tensor_scatter_nd_update(tf.reshape(grid, [-1]), at[:, None], values)
    return tf.reshape(flat, grid.shape)
