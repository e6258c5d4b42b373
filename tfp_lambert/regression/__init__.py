"""Keras 3 pieces that give a regression model a Lambert W output."""
