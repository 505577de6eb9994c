"""Limits, baselines and causes: from a `Run` to a verdict."""
