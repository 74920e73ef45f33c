"""Intervals and paired tests. The unit is the case: a score is the share of its repeats solved.

The last axis of an array runs over cases, and NaN marks one that has no score. Both formulas take
a score's variance to be that of an all-or-nothing outcome, which is the most that it can be.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Number = float | Array

ALPHA = 0.05
POWER = 0.8
_CONTINUITY = 0.5
_CASE_COUNTS = np.unique(np.geomspace(1, 1e6, 1500).round())


def quantile(probability: Number) -> Array:
    from scipy.special import ndtri

    return np.asarray(ndtri(probability))


def normal_share(below: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(ndtr(below))


def wilson(rate: Number, cases: Number) -> tuple[Array, Array]:
    """The two-sided 95% score interval (Wilson, 1927), with the continuity correction.

    Without the correction it covers as little as 84% for a rate near 0 or 1.
    """
    z, counted = quantile(1 - ALPHA / 2), np.maximum(cases, 1)

    def bound(side: int) -> Array:
        solved = np.clip(rate * cases + side * _CONTINUITY, 0, cases)
        half = z * np.sqrt(solved * (1 - solved / counted) + z**2 / 4)
        return np.asarray((solved + z**2 / 2 + side * half) / (cases + z**2))

    return np.clip(bound(-1), 0, rate), np.clip(bound(1), rate, 1)


@dataclass(frozen=True)
class Pairs:
    """How a candidate did against a reference, on the cases that both have."""

    lost: Array
    gained: Array
    cases: Array

    @classmethod
    def of(cls, reference: Array, candidate: Array) -> Self:
        gap = reference - candidate
        lost, gained = (np.nansum(np.maximum(side, 0), axis=-1) for side in (gap, -gap))
        return cls(lost, gained, np.sum(~np.isnan(gap), axis=-1))

    @property
    def loss(self) -> Array:
        """The reference's solve rate minus the candidate's."""
        return np.asarray((self.lost - self.gained) / np.where(self.cases, self.cases, np.nan))

    def evidence(self, margin: Number, continuity: float = 0.0) -> Array:
        """By how many standard errors the loss is below `margin`: Tango's score test (1998)."""
        n, spread = np.maximum(self.cases, 1), margin * (1 - margin)
        b = (2 * n - self.lost + self.gained) * margin - self.lost - self.gained
        gain_rate = (np.sqrt(np.maximum(b**2 + 8 * n * self.gained * spread, 0)) - b) / (4 * n)
        error = np.sqrt(np.maximum(n * (2 * gain_rate + spread), 1e-12))
        return np.asarray((self.cases * margin - self.lost + self.gained - continuity) / error)

    def worst_loss(self, comparisons: Number) -> Array:
        """The one-sided 95% bound on the loss, holding for that many comparisons at once."""
        low, high = np.nan_to_num(self.loss, nan=1.0), np.ones_like(self.loss)
        needed = _needed(comparisons)
        for _ in range(30):
            middle = (low + high) / 2
            excluded = self.evidence(middle, _CONTINUITY) >= needed
            low, high = np.where(excluded, low, middle), np.where(excluded, middle, high)
        return high

    def cases_to_show(self, margin: float, comparisons: int) -> int | None:
        """How many cases like these would likely show the margin. `None` if no number would."""
        scale = _CASE_COUNTS / max(self.cases.item(), 1)
        grown = Pairs(self.lost * scale, self.gained * scale, _CASE_COUNTS)
        enough = (self.cases < _CASE_COUNTS) & grown._likely_shows(margin, comparisons)
        return int(_CASE_COUNTS[enough][0]) if enough.any() else None

    def _likely_shows(self, margin: Number, comparisons: int) -> Array:
        return self.evidence(margin, _CONTINUITY) >= _needed(comparisons) + quantile(POWER)


def showable_margin(cases: int, comparisons: int, disagreement: float) -> float:
    """The least margin that so many cases will likely show, for two equally good routings."""
    each, margins = np.asarray(cases * disagreement / 2), np.linspace(0.01, 0.99, 99)
    shown = Pairs(each, each, np.asarray(cases))._likely_shows(margins, comparisons)
    return float(margins[shown][0]) if shown.any() else 1.0


def _needed(comparisons: Number) -> Array:
    """Bonferroni's correction, which makes the bounds simultaneous."""
    return quantile(1 - ALPHA / np.maximum(comparisons, 1))
