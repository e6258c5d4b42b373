"""A trained model on disk, and the questions that it answers."""
