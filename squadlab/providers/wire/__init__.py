"""The four wire protocols. Each is a module with the same few names, and does no I/O."""

from collections.abc import Callable
from typing import Protocol

from squadlab.providers.endpoints import Endpoint
from squadlab.providers.request import Request
from squadlab.providers.wire import chat, gemini, messages, responses
from squadlab.providers.wire.reading import Json, Reader
from squadlab.values.model import ModelSpec


class Wire(Protocol):
    @property
    def reader(self) -> Callable[[], Reader]: ...

    def root(self, provider: str, base_path: str) -> str:
        """The path under which the API lies, given the path of the base URL."""

    def path(self, model: ModelSpec, request: Request) -> str: ...

    def headers(self, endpoint: Endpoint) -> dict[str, str]: ...

    def body(self, model: ModelSpec, request: Request) -> Json: ...


_WIRES: dict[str, Wire] = {"openai": responses, "anthropic": messages, "google": gemini}


def wire_of(provider: str) -> Wire:
    return _WIRES.get(provider, chat)
