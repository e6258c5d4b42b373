"""One step of learning from one shard."""
