"""Whole jobs, the command line and the explorer."""
