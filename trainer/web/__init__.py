"""What `lambert serve` and the explorer share: listening, the Host check, errors and warnings."""
