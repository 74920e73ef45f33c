"""Notebooks and saved squads, run now or on a schedule."""
