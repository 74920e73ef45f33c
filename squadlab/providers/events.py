"""Server-sent events, split as bytes: text-mode line splitting breaks JSON at U+2028."""


class EventSplitter:
    def __init__(self) -> None:
        self._pending: list[bytes] = []

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of the events that this chunk completes."""
        self._pending.append(chunk)
        if b"\n" not in chunk:
            return []
        buffered = b"".join(self._pending)
        if b"\r" in buffered:
            buffered = buffered.replace(b"\r\n", b"\n")
        *events, rest = buffered.split(b"\n\n")
        self._pending = [rest]
        found = [e[6:] if e[:6] == b"data: " and 10 not in e else _data(e) for e in events]
        return [*filter(None, found)]

    def rest(self) -> bytes:
        """The data of a last event that no blank line closed. It may be cut short."""
        return _data(b"".join(self._pending))


def _data(event: bytes) -> bytes:
    lines = event.splitlines()
    return b"\n".join(line[5:].removeprefix(b" ") for line in lines if line.startswith(b"data:"))
