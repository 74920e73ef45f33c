"""A command's output, in bounded memory."""

import codecs

KEPT_AT_EACH_END = 500_000


class Output:
    """Keeps the start and the end of what has not been taken yet."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def add(self, data: bytes) -> None:
        room = KEPT_AT_EACH_END - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        self._dropped += max(0, len(self._tail) - KEPT_AT_EACH_END)
        del self._tail[:-KEPT_AT_EACH_END]

    def take(self, *, final: bool) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        data = self._head + gap + self._tail
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        return self._decoder.decode(data, final)
