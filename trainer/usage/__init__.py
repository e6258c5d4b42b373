"""What the uses of a word tell: its vectors by period, its change, and its senses."""
