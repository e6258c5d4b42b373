"""From input to stored counts: a map over pieces of input, and a reduce over shards."""
