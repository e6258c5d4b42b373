"""Fits new rows against a trained model's columns."""
