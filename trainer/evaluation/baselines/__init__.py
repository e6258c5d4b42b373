"""Simple recommenders, and whether a model beats them."""
