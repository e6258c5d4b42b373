"""Chooses the weights of the signals, on the validation split of a trial."""
