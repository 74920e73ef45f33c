"""A line of text about a class."""

from stats import mean, median, spread


def summary(scores: list[float]) -> str:
    """Describe the scores in one line."""
    return f"mean {mean(scores):g}, median {median(scores):g}, spread {spread(scores):g}"
