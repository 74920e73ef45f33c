"""The engine: it reads a run's state, does the next thing, and journals it."""
