"""The models that the user can reach, as a frame."""

import pandas as pd

from squadlab.frames.tables import MAYBE_COUNT, MAYBE_FLAG, NUMBER, TEXT
from squadlab.providers.catalog import reachable

_COLUMNS = {
    **dict.fromkeys(("model", "provider", "tier"), TEXT),
    **dict.fromkeys(("input_price", "output_price", "cache_read_price"), NUMBER),
    "context_window": MAYBE_COUNT,
    "offered": MAYBE_FLAG,
}


def models(ask: bool = False) -> pd.DataFrame:
    """One row for each model that is set up. Prices are US dollars per million tokens.

    With `ask`, each endpoint is asked what it offers, and those models are listed too.
    """
    return pd.DataFrame(reachable(ask), columns=list(_COLUMNS)).astype(_COLUMNS)
