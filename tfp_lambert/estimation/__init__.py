"""Fits Lambert W distributions to samples, in NumPy, so that no fit waits for a graph trace."""
