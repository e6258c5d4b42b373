"""Saves a run as it goes, so that `--resume` continues it exactly."""
