"""A run as users hold it: a journal, plus its verbs."""
