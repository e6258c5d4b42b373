"""One step of learning from one shard.

In the dense mode the loss takes three matrix products. Between them it takes the likelihood's empty
loss on the whole grid, and its filled loss, with Lambert's W, on the filled cells only. In the
sampled mode the grid is a block against some drawn keys, and the filled cells are multiplied one by
one. On a CPU two compiled loops do that.

With periods, each shard holds one period's cells. A step reads the shared rows plus that period's
offsets, and its gradient goes to both. `svd` takes no steps, as its start is its optimum.
"""
