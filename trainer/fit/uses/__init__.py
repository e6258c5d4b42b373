"""What is learned from the uses of words in a transcript. None of it needs TensorFlow."""
