"""The only layer that imports pytest."""
