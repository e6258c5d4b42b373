"""Turns text and tables into `Counts`, and those into shards for training."""
