"""Says what a cell holds: a number, a time, an identifier, a list or a gap."""
