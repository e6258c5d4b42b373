"""Predictive distributions of cells, and their calibration."""
