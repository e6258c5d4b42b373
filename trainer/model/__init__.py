"""What a model is: its specification, likelihood, encoder, prior and score."""
