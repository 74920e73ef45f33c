"""A model that can be asked directly."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic import Field

from squadlab.background import block_on
from squadlab.providers import calling, catalog
from squadlab.providers.request import Choice, Reply, Request
from squadlab.values.agent import Seconds
from squadlab.values.conversation import Message, ToolSpec, UserMessage
from squadlab.values.model import Effort, ModelSpec
from squadlab.values.value import Arguments

LONGEST_WAIT = 10.0
"""Someone is waiting at the prompt, so a longer delay is reported and not sat through."""


class _Question(Arguments):
    prompt: str | tuple[Message, ...] = Field(min_length=1)
    tools: tuple[ToolSpec, ...]
    system: str
    effort: Effort | None
    max_tokens: int | None = Field(ge=1)
    timeout: Seconds | None
    retries: int = Field(ge=0)


class Model(ModelSpec):
    """One model at one endpoint. Give it to an agent, or ask it something."""

    def __init__(self, id: str, **fields: Any) -> None:  # noqa: A002
        super().__init__(id, **fields)
        catalog.warn_of_lost_speed(id, self)

    def ask(
        self,
        prompt: str | Sequence[Message],
        *,
        stream: bool = True,
        tools: Sequence[ToolSpec | Mapping[str, Any]] = (),
        system: str = "",
        effort: Effort | None = None,
        max_tokens: int | None = None,
        timeout: float | None = None,
        retries: int = 2,
        on_text: Callable[[str], object] | None = None,
    ) -> Reply:
        """One reply, outside any run or budget. Tool calls are returned, not run."""
        asked = _Question(
            prompt=prompt,
            tools=tools,
            system=system,
            effort=effort,
            max_tokens=max_tokens,
            timeout=timeout,
            retries=retries,
        )
        request = Request(
            [UserMessage(text=asked.prompt)] if isinstance(asked.prompt, str) else asked.prompt,
            system=system,
            tools=asked.tools,
            max_tokens=asked.max_tokens,
            effort=effort,
            stream=stream,
            on_text=on_text,
            timeout=asked.timeout,
        )
        return block_on(self._call(request, calling.Patience(asked.retries, LONGEST_WAIT)))

    async def _call(self, request: Request, patience: calling.Patience) -> Reply:
        await calling.warm_up(self, lambda step, fraction: None)
        choice = Choice(self, self.id, "asked directly")
        return await calling.call([choice], request, patience=patience)
