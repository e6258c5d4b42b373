"""The Lambert W bijectors."""
