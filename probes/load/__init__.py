"""Sends requests to a server, and turns their timestamps into metrics."""
