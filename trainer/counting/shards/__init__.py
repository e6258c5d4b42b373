"""From stored counts to a `tf.data` stream of shards."""
