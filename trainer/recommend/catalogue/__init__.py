"""What the user knows of the keys beside the table: names and features."""
