"""What a table's score holds beside μ, built from its cells, times and features."""
