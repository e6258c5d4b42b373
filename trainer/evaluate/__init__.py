"""Every metric and split."""
