"""Where the weights begin."""
