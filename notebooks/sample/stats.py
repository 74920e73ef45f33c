"""Statistics of a list of scores."""


def mean(scores: list[float]) -> float:
    """Return the arithmetic mean of the scores."""
    return sum(scores) / len(scores)


def median(scores: list[float]) -> float:
    """Return the median of the scores."""
    ordered = sorted(scores)
    return ordered[len(ordered) // 2]


def spread(scores: list[float]) -> float:
    """Return the distance from the lowest score to the highest."""
    return max(scores) - min(scores)
