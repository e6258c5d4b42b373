"""The Lambert W distributions."""
