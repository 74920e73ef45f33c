"""What all the parts of a running engine share."""

import asyncio
import heapq
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from squadlab.background import finish, in_thread
from squadlab.engine.budget import Budget
from squadlab.engine.questions import Questions
from squadlab.engine.routes import Routes
from squadlab.engine.schedule import Dispatcher
from squadlab.errors import WorkspaceError
from squadlab.journal.events import Noted
from squadlab.journal.log import Journal
from squadlab.tools.desk import Desk
from squadlab.tools.kit import tools_of
from squadlab.tools.site import Site
from squadlab.tools.tool import Tool
from squadlab.values.agent import Agent

if TYPE_CHECKING:
    from squadlab.teams.memory import Memory

ON_START: list[Callable[["Engine"], None]] = []
"""Each is called with every new engine, before its first step."""


class Engine:
    def __init__(self, journal: Journal, attended: bool) -> None:
        self.journal = journal
        self.record = journal.append
        self.state = state = journal.state
        self.site = Site(state.options, journal.folder / "outputs")
        self.questions = Questions(journal, attended)
        self.routes = Routes(state)
        self.dispatcher = Dispatcher(lambda: state.max_parallel)
        self.budget = Budget(state.options.dollars, state.options.token_budget)
        for call in state.calls:
            self.budget.charge(call)
        self.agents = {agent.name: agent for agent in state.team.agents}
        self.tools = {member.name: self.tools_for(member) for member in state.team.members}
        self.served: dict[str, dict[str, Tool]] = {}
        """The tools of each agent's MCP servers."""
        self.baseline: asyncio.Task[None] | None = None
        self._shared: dict[str, Desk] = {}
        self._readers: Counter[str] = Counter()
        self._lanes: Counter[str] = Counter()
        self._free_lanes: dict[str, list[int]] = defaultdict(list)
        for watcher in ON_START:
            watcher(self)

    def tools_for(self, agent: Agent, own: Iterable[Tool] = ()) -> dict[str, Tool]:
        options = self.state.options
        if "fetch_url" in agent.tool_names:
            from squadlab.tools.fetching import fetch_tool

            own = [*own, fetch_tool(options.allow, self.approve)]
        tools = tools_of(agent, own)
        if agent.memory:
            from squadlab.tools.remembering import memory_tools

            kept = memory_tools(self._memory, agent.name, self.journal.mask, options.remember)
            tools |= {found.name: found for found in kept}
        return tools

    async def await_baseline(self) -> None:
        """Raises if the user's setup fails or their check cannot start."""
        if self.baseline:
            await asyncio.shield(self.baseline)

    async def recollection(self, agent: Agent) -> str:
        """What opens each of the agent's conversations. It is bounded, whatever the files hold."""
        try:
            return await in_thread(self._memory.excerpt, agent.name) if agent.memory else ""
        except WorkspaceError as error:
            self.record(Noted(text=f"{agent.name} works without memory. {error}", warning=True))
            return ""

    @cached_property
    def _memory(self) -> "Memory":
        from squadlab.teams.memory import Memory

        return Memory(self.state.options.memory or self.journal.folder / "memory")

    async def approve(self, turn: Any, subject: str, request: str) -> str | None:
        """Ask on behalf of an agent. `None` if it may; if not, why."""
        text = f"May {turn.conversation.lane} {request}"
        refusal: str | None = await turn.untimed(
            self.questions.approve(subject, text, turn.conversation.id)
        )
        return refusal

    @contextmanager
    def lane(self, agent: str) -> Iterator[str]:
        """The agent's first free lane: "Dev", then "Dev #2" while that is taken."""
        free = self._free_lanes[agent]
        self._lanes[agent] += not free
        number = heapq.heappop(free) if free else self._lanes[agent]
        try:
            yield agent if number == 1 else f"{agent} #{number}"
        finally:
            heapq.heappush(free, number)

    @asynccontextmanager
    async def reading_desk(self, commit: str) -> AsyncIterator[Desk]:
        """A checkout that all who only read this commit share."""
        if commit not in self._shared:
            self._shared[commit] = Desk(self.site, commit)
        self._readers[commit] += 1
        try:
            yield self._shared[commit]
        finally:
            self._readers[commit] -= 1
            if not self._readers[commit]:
                await finish(self._shared.pop(commit).close())

    @asynccontextmanager
    async def own_desk(self, commit: str, conversation: str | None = None) -> AsyncIterator[Desk]:
        """A worktree and a sandbox for one task or check."""
        verdicts: dict[str, bool] = {}

        async def permit(host: str) -> bool:
            if host not in verdicts:  # One answer a desk: installers connect again and again.
                text = f"May a command connect to {host}?"
                verdicts[host] = not await self.questions.approve(host, text, conversation)
            return verdicts[host]

        desk = Desk(self.site, commit, permit)
        try:
            yield desk
        finally:
            await finish(desk.close())
