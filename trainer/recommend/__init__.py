"""Ranks columns for rows and baskets, from a table or a dated log."""
