"""Tests how well a model ranks the very next event."""
