"""The senses of a word, and which one a sentence uses."""
