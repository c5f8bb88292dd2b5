"""A transaction risk engine."""
