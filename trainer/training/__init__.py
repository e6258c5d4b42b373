"""The Keras model, and the run that takes counts to a saved model."""
