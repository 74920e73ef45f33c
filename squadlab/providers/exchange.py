"""One request to a model server, from its bytes to a priced reply or a clear error."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar
from urllib.parse import urlsplit

from pydantic_core import from_json

from squadlab import errors
from squadlab.providers import prices, transport
from squadlab.providers.endpoints import Endpoint
from squadlab.providers.events import EventSplitter
from squadlab.providers.request import Reply, Request
from squadlab.providers.wire import wire_of
from squadlab.providers.wire.reading import Reader
from squadlab.values.model import ModelSpec
from squadlab.values.usage import Usage

P = ParamSpec("P")
T = TypeVar("T")

MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
"""What reading JSON of an unexpected shape raises."""


async def complete(model: ModelSpec, endpoint: Endpoint, request: Request) -> Reply:
    wire = wire_of(model.provider)
    path = api_root(model.provider, endpoint.url) + wire.path(model, request)
    incoming = _Incoming(wire.reader(), request)
    body = wire.body(model, request)
    await transport.exchange(endpoint, path, wire.headers(endpoint), body, incoming.open)
    incoming.close()
    return _guarded(_reply, model, incoming.reader)


@functools.lru_cache(maxsize=256)
def api_root(provider: str, base_url: str) -> str:
    return wire_of(provider).root(provider, urlsplit(base_url).path.rstrip("/"))


class _Incoming:
    """Hands a reply's bytes to its reader. Not every server streams when it is asked to."""

    def __init__(self, reader: Reader, request: Request) -> None:
        self.reader = reader
        self._request = request
        self._events: EventSplitter | None = None
        self._whole: list[bytes] = []
        self._shown = 0

    def open(self, content_type: str) -> Callable[[bytes], object]:
        unlabelled = "json" not in content_type and "html" not in content_type
        if "event-stream" in content_type or (self._request.stream and unlabelled):
            self._events = EventSplitter()
        return self._receive

    def _receive(self, chunk: bytes) -> None:
        if self._events is None:
            self._whole.append(chunk)
        elif events := self._events.feed(chunk):
            _guarded(self._read_events, events)
            self._show()

    def close(self) -> None:
        if self._events is None:
            _guarded(self._read_whole)
        elif rest := self._events.rest():
            try:
                self._read_events([rest])
            except MISSHAPEN:
                return  # Cut inside an event. The reader knows whether the reply had ended.
        self._show()

    def _read_whole(self) -> None:
        self.reader.read_whole(from_json(b"".join(self._whole)))

    def _read_events(self, events: list[bytes]) -> None:
        if b"[DONE]" in events:
            self.reader.read_done()
            events = events[: events.index(b"[DONE]")]
        read = self.reader.read_event
        for event in from_json(b"[%b]" % b",".join(events)):  # One parse for many is much faster.
            read(event)

    def _show(self) -> None:
        if self._request.on_text and len(self.reader.text) > self._shown:
            text = _guarded("".join, self.reader.text[self._shown :])
            self._shown = len(self.reader.text)
            if text:
                self._request.on_text(text)


def _guarded(read: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    try:
        return read(*args, **kwargs)
    except MISSHAPEN as error:
        raise errors.MalformedReplyError(f"{type(error).__name__}: {error}") from None


def _reply(model: ModelSpec, reader: Reader) -> Reply:
    if not (reader.ended or reader.failure):
        raise errors.CutStreamError("the server stopped sending")
    usage = reader.usage()
    cost = _cost(model, reader, usage)
    if reader.failure:
        reader.failure.usage, reader.failure.cost = usage, cost
        raise reader.failure
    rerouted = model.provider == "openrouter" and reader.served
    return Reply(
        reader.message(model),
        f"openrouter/{reader.served}" if rerouted else model.id,
        usage,
        cost,
        "length" if reader.at_limit else "stop",
    )


def _cost(model: ModelSpec, reader: Reader, usage: Usage | None) -> float | None:
    if model.price is None and (billed := reader.billed()) is not None:
        return billed
    if usage is None:
        return None
    cost = prices.cost(model, usage, reader.service_tier)
    # An Azure deployment's name hides its model.
    if cost is None and reader.served and not prices.listing(model):
        served = model.model_copy(update={"id": f"{model.provider}/{reader.served}"})
        return prices.cost(served, usage, reader.service_tier)
    return cost
