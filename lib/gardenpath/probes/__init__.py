"""Parse probes: transitions, training and decoding."""
