"""Whole runs, as `lambert train` makes them. This is the last stage, and may use all the others."""
