"""Steps on several devices and machines."""
