"""Token counts of one model call."""

from squadlab.values.value import Record


class Usage(Record):
    input_tokens: int
    """All input, cache reads and writes included."""
    output_tokens: int
    """All billed output, reasoning included."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    """The part of the cache writes that is kept for an hour, at a higher price."""
    reasoning_tokens: int = 0
