"""Options of the sharding stage."""

import dataclasses

from trainer.options import Options, option


@dataclasses.dataclass(frozen=True)
class ShardOptions(Options):
    """How the matrix is cut for training."""

    mode: str = option(
        "auto",
        "score every empty cell, or a sample of them; auto takes the faster",
        choices=("auto", "dense", "sampled"),
    )
    block_size: int | None = option(
        None, "rows, and columns, in a shard (default: by the data)", minimum=2, maximum=2**20
    )
