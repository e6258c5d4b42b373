"""Whole runs, as `lambert train` makes them."""
