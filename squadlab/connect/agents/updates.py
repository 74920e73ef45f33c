"""What a coding agent tells us as it works, in squadlab's own terms."""

import json
import time
from dataclasses import dataclass, field
from typing import Any, Protocol

from acp import schema

from squadlab.values.usage import Usage


@dataclass
class Act:
    """One use of a tool by the agent. It is told piecemeal."""

    id: str
    kind: str = "other"
    """The latest that says more than "other"."""
    latest_kind: str = "other"
    title: str = ""
    titles: set[str] = field(default_factory=set)
    """All that it has had."""
    arguments: dict[str, Any] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)
    output: str = ""
    status: str = "pending"
    started: float = field(default_factory=time.time)

    @property
    def over(self) -> bool:
        return self.status in ("completed", "failed")

    def learn(self, news: Any) -> None:
        self.latest_kind, self.status = news.kind or self.latest_kind, news.status or self.status
        self.kind = self.kind if self.latest_kind == "other" else self.latest_kind
        self.title = news.title or self.title
        self.titles |= {self.title} - {""}
        if isinstance(news.raw_input, dict) and news.raw_input:
            self.arguments = news.raw_input
        content = news.content or ()
        diffs = [part for part in content if isinstance(part, schema.FileEditToolCallContent)]
        named = [part.path for part in (*(news.locations or ()), *diffs)]
        self.paths = list(dict.fromkeys([*self.paths, *named]))
        blocks = [part.content for part in content if part.type == "content"]
        text = "\n".join(block.text for block in blocks if block.type == "text")
        self.output = text or _as_text(news.raw_output) or self.output


class Listener(Protocol):
    def said(self, text: str) -> None: ...

    def thought(self) -> None: ...

    def acted(self, act: Act) -> None:
        """Called when an act begins, and with each piece of news about it."""

    def spent(self, dollars: float | None, usage: Usage | None) -> None:
        """Both count from the start of the session."""

    async def permits(self, act: Act) -> bool: ...


class Client:
    """Our side of the protocol. It offers no files and no terminal: agents have their own."""

    def __init__(self, listener: Listener | None) -> None:
        self._listener = listener
        self._acts: dict[str, Act] = {}

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if not (listener := self._listener):
            return
        if isinstance(update, schema.AgentMessageChunk) and update.content.type == "text":
            listener.said(update.content.text)
        elif isinstance(update, schema.AgentThoughtChunk):
            listener.thought()
        elif isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            listener.acted(self._act(update))
        elif isinstance(update, schema.UsageUpdate):
            counts = update.cumulative_usage and update.cumulative_usage.model_dump(by_alias=True)
            listener.spent(_dollars(update.cost), usage_of(counts))

    async def request_permission(
        self, session_id: str, tool_call: Any, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Never "always": the agent would store that, and stop asking."""
        allowed = self._listener and await self._listener.permits(self._act(tool_call))
        for option in options:
            if option.kind == ("allow_once" if allowed else "reject_once"):
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _act(self, news: Any) -> Act:
        act = self._acts.setdefault(news.tool_call_id, Act(news.tool_call_id))
        act.learn(news)
        return act


def usage_of(counts: object) -> Usage | None:
    known = counts.items() if isinstance(counts, dict) else ()
    found = {name: count for name, count in known if isinstance(count, int) and count >= 0}
    if not {"inputTokens", "outputTokens"} <= found.keys():
        return None
    # Agents differ on whether input includes the cache. Their totals always do.
    total = found.get("totalTokens", 0)
    return Usage(
        input_tokens=max(found["inputTokens"], total - found["outputTokens"]),
        output_tokens=found["outputTokens"],
        cache_read_tokens=found.get("cachedReadTokens", 0),
        cache_write_tokens=found.get("cachedWriteTokens", 0),
        reasoning_tokens=found.get("thoughtTokens", 0),
    )


def _dollars(cost: schema.Cost | None) -> float | None:
    """The unit may also be credits, or another currency."""
    in_dollars = cost and cost.currency.upper() == "USD" and 0 <= cost.amount < float("inf")
    return cost.amount if cost and in_dollars else None


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value) if value else ""
