"""Ranks columns for the very next event, from the order of those before it."""
