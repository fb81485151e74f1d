"""Timings of the whole product. docs/speed.md holds the results."""
