"""Whole runs, as `lambert train` and `lambert update` make them."""
