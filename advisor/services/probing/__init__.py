"""Starts probes, stores what they measure, and sets it against what was predicted."""
