"""The Keras model: from counts to a factorization."""
