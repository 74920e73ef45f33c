"""One session with a coding agent, from starting its process to ending it."""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import acp
import pydantic
from acp import schema

from squadlab.background import finish
from squadlab.connect.agents.launch import Launch
from squadlab.connect.agents.process import AgentProcess
from squadlab.connect.agents.updates import Client, Listener, usage_of
from squadlab.errors import AgentGaveUpError, AgentUnavailableError, CodingAgentError
from squadlab.values.usage import Usage

if TYPE_CHECKING:
    from squadlab.connect.mcp.serving import Address

OPENING_SECONDS = 120
_SIGNED_OUT = acp.RequestError.auth_required().code
_CATEGORIES = {"model": "model", "effort": "thought_level"}
_CUT_SHORT = {
    "max_tokens": "reached its token limit",
    "max_turn_requests": "reached its own limit on model calls",
    "refusal": "refused to go on",
}

# Without a handler, each message that the SDK does not know prints a traceback in the notebook.
logging.getLogger("acp").addHandler(logging.NullHandler())


class Session:
    def __init__(self, launch: Launch, process: AgentProcess, listener: Listener | None) -> None:
        self._launch, self._process, self._listener = launch, process, listener
        self._title = launch.preset.title
        self._agent = acp.connect_to_agent(cast("acp.Client", Client(listener)), process)
        self._id = ""
        self._options: list[Any] = []
        self._tokens: Counter[str] = Counter()

    @property
    def model(self) -> str | None:
        """The model that the agent says it uses."""
        option = self._option("model")
        return option.current_value if option else self._launch.model

    async def open(self, folder: Path, tools: "Address | None") -> None:
        us = schema.Implementation(name="squadlab", version="1")
        hello = await self._agent.initialize(acp.PROTOCOL_VERSION, client_info=us)
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise AgentUnavailableError(
                f"{self._title} speaks version {hello.protocol_version} of the Agent Client "
                f"Protocol, and squadlab version {acp.PROTOCOL_VERSION}. Update the older one."
            )
        able = hello.agent_capabilities
        if able and able.auth and able.auth.status:
            await self._require_login()
        servers = [_server(tools, able)] if tools else []
        opened = await self._agent.new_session(str(folder), mcp_servers=servers)
        self._id, self._options = opened.session_id, opened.config_options or []
        mode = self._launch.preset.mode
        if mode and opened.modes and opened.modes.current_mode_id != mode:
            await self._agent.set_session_mode(session_id=self._id, mode_id=mode)
        for setting, value in self._launch.settings.items():
            await self._choose(setting, value)

    async def prompt(self, text: str) -> bool:
        """Whether it had its say, rather than cancelling its own turn."""
        block = schema.TextContentBlock(type="text", text=text)
        reply = await self._agent.prompt(session_id=self._id, prompt=[block])
        self._count(usage_of(self._process.last_result.get("usage")))
        if why := _CUT_SHORT.get(reply.stop_reason):
            raise AgentGaveUpError(f"{self._title} {why}.")
        return reply.stop_reason == "end_turn"

    async def close(self) -> None:
        await self._agent.close()

    async def _require_login(self) -> None:
        """Some agents open a session for anyone, and refuse only its first prompt."""
        if (await self._agent.auth_status()).state == "unauthenticated":
            raise acp.RequestError.auth_required()

    def _count(self, usage: Usage | None) -> None:
        covers = self._launch.preset.counts
        if usage and self._listener and covers != "call":  # One call's would be taken for all.
            self._tokens = Counter(dict(usage)) + (
                self._tokens if covers == "prompt" else Counter()
            )
            self._listener.spent(None, usage.model_copy(update=self._tokens))

    def _option(self, setting: str) -> schema.SessionConfigOptionSelect | None:
        selects = (o for o in self._options if isinstance(o, schema.SessionConfigOptionSelect))
        return next((o for o in selects if o.category == _CATEGORIES[setting]), None)

    async def _choose(self, setting: str, wanted: str) -> None:
        option = self._option(setting)
        groups: list[Any] = option.options if option else []
        offers = [offer for group in groups for offer in getattr(group, "options", [group])]
        spellings = (wanted.casefold(), wanted.casefold().partition("/")[2])
        found = [
            offer.value
            for spelling in spellings
            for offer in offers
            if spelling in (offer.value.casefold(), offer.name.casefold())
        ]
        if not (option and found):
            listed = ", ".join(offer.value for offer in offers[:40])
            fix = f"It offers: {listed}" if listed else f"It offers no choice: leave {setting}= out"
            raise AgentUnavailableError(f"{self._title} has no {setting} {wanted!r}. {fix}.")
        changed = await self._agent.set_config_option(
            config_id=option.id, session_id=self._id, value=found[0]
        )
        self._options = changed.config_options


@contextlib.asynccontextmanager
async def session(
    launch: Launch,
    folder: Path,
    listener: Listener | None = None,
    tools: "Address | None" = None,
    patience: float = OPENING_SECONDS,
) -> AsyncIterator[Session]:
    """Whatever the agent does wrong is a `CodingAgentError`, raised once its process is gone."""
    process, clock = await AgentProcess.start(launch, folder), asyncio.timeout(patience)
    opened = Session(launch, process, listener)
    try:
        try:
            async with clock:
                await opened.open(folder, tools)
            yield opened
        finally:
            await finish(opened.close())
    except (acp.RequestError, ConnectionError, pydantic.ValidationError, TimeoutError) as error:
        late = f"did not open a session within {patience:g} seconds" if clock.expired() else ""
        raise _failure(launch, process, late or error) from None


async def greet(launch: Launch, folder: Path, patience: float) -> None:
    """Open a session and send no prompt, which shows whether the agent is signed in."""
    async with session(launch, folder, patience=patience):
        pass


def _failure(launch: Launch, process: AgentProcess, cause: Exception | str) -> CodingAgentError:
    title = launch.preset.title
    if isinstance(cause, acp.RequestError) and cause.code == _SIGNED_OUT:
        return AgentUnavailableError(f"{title} is signed out. {launch.preset.sign_in}")
    if isinstance(cause, acp.RequestError):
        return CodingAgentError(f"{title} failed: {cause} {cause.data or ''}"[:2000].strip())
    if isinstance(cause, pydantic.ValidationError):
        cause = "gave an answer that is not the Agent Client Protocol"
    what = cause if isinstance(cause, str) else process.what_happened()
    words = process.last_words()
    return CodingAgentError(f"{title} {what}." + (words and f" It last printed:\n{words}"))


def _server(tools: "Address", able: schema.AgentCapabilities | None) -> Any:
    if able and able.mcp_capabilities and able.mcp_capabilities.http:
        headers = [schema.HttpHeader(name="Authorization", value=f"Bearer {tools.token}")]
        return schema.HttpMcpServer(type="http", name=tools.name, url=tools.url, headers=headers)
    (program, *arguments), variables = tools.relay()
    env = [schema.EnvVariable(name=name, value=value) for name, value in variables.items()]
    return schema.McpServerStdio(name=tools.name, command=program, args=arguments, env=env)
