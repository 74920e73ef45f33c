"""Notebook widgets. Each action in one is a call of the public Python API."""
