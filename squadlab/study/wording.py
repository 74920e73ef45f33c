"""A study's numbers, put briefly."""

import math

from squadlab.journal.outcome import dollars


def money(amount: float) -> str:
    if math.isnan(amount):
        return "unknown"
    if 0 < amount < 0.001:
        return f"${amount:.{1 - math.floor(math.log10(amount))}f}"
    return f"${amount:,.0f}" if amount >= 100 else dollars(amount)


def percent(share: float) -> str:
    return "–" if math.isnan(share) else f"{share:.0%}"  # noqa: RUF001


def points(share: float) -> str:
    amount = round(share * 100, 1)
    return f"{amount:g} point{'' if amount == 1 else 's'}"


def times(saving: float) -> str:
    if math.isinf(saving):
        return "infinitely cheaper"
    if saving < 1.5:
        return f"{1 - 1 / saving:.0%} cheaper"
    return f"{saving:,.{int(saving < 10)}f}× cheaper"  # noqa: RUF001
