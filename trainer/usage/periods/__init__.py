"""A vector for each word in each period, and the test of change."""
