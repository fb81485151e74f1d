"""Measures a machine and the engines on it. Nothing here imports from `advisor`."""
