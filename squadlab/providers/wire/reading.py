"""What every protocol's reader gathers from a reply."""

import uuid
from abc import ABC, abstractmethod
from typing import Any

from pydantic_core import from_json

from squadlab.errors import ProviderError
from squadlab.values.conversation import AssistantMessage, Native, ToolCall
from squadlab.values.model import ModelSpec
from squadlab.values.usage import Usage

Json = dict[str, Any]

CUT_OFF = "The reply reached its length limit inside this call. Send it again, in smaller parts."


class Reader(ABC):
    """Takes a whole reply, or a stream's events. Any field may be missing or null."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.counts: Json | None = None
        """The provider's usage object, once it is final."""
        self.served: str | None = None
        self.service_tier: str | None = None
        self.ended = False
        self.at_limit = False
        self.failure: ProviderError | None = None
        """Raised once the reply has been read to its end, where the usage is."""

    @abstractmethod
    def read_whole(self, reply: Json) -> None: ...

    @abstractmethod
    def read_event(self, event: Json) -> None: ...

    def read_done(self) -> None:  # noqa: B027
        """The `[DONE]` line. Gateways add it to protocols in which it ends nothing."""

    @abstractmethod
    def usage(self) -> Usage | None: ...

    @abstractmethod
    def calls_and_native(self) -> tuple[list[ToolCall], Any]:
        """The tool calls, and what must go back to the model with them."""

    def message(self, model: ModelSpec) -> AssistantMessage:
        calls, data = self.calls_and_native()
        native = Native(model=model.id, data=data) if data else None
        return AssistantMessage(text="".join(self.text), tool_calls=tuple(calls), native=native)

    def billed(self) -> float | None:
        """The provider's own figure, in US dollars."""
        counts = self.counts or {}
        cost = counts.get("cost")
        if isinstance(cost, dict):
            cost = cost.get("total_cost")
        elif cost is not None and counts.get("is_byok"):  # Then `cost` is only OpenRouter's fee.
            cost += (counts.get("cost_details") or {}).get("upstream_inference_cost") or 0
        elif ticks := counts.get("cost_in_usd_ticks"):
            cost = ticks / 1e10
        return float(cost) if isinstance(cost, int | float) and cost >= 0 else None

    def add_call(self, calls: list[ToolCall], id_: str | None, name: str, arguments: Any) -> str:
        """Append a call and return its id, which is made up if it is missing or taken."""
        if not id_ or any(call.id == id_ for call in calls):
            id_ = f"call_{uuid.uuid4().hex[:24]}"
        parsed, problem = self._parsed(arguments)
        calls.append(ToolCall(id=id_, name=name, arguments=parsed, problem=problem))
        return id_

    def _parsed(self, arguments: Any) -> tuple[Json, str | None]:
        if isinstance(arguments, str):
            try:
                whole = arguments.strip() or ("" if self.at_limit else "{}")
                arguments = from_json(whole, allow_inf_nan=False)
            except ValueError as error:
                return {}, CUT_OFF if self.at_limit else f"The arguments are not JSON: {error}."
        if arguments is None or isinstance(arguments, dict):
            return arguments or {}, None
        return {}, "The arguments must be a JSON object."


def count(counts: Json | None, name: str) -> int:
    return max(0, int((counts or {}).get(name) or 0))


def consistent_usage(
    *, reading: int, writing: int, cached: int, written: int = 0, hour: int = 0, reasoning: int
) -> Usage:
    """Some servers report parts that are larger than their whole; the whole is what is billed."""
    cached = min(cached, reading)
    written = min(written, reading - cached)
    return Usage(
        input_tokens=reading,
        output_tokens=writing,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(hour, written),
        reasoning_tokens=min(reasoning, writing),
    )
