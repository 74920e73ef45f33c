"""What all the parts of a running engine share."""

import heapq
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from squadlab.background import finish
from squadlab.engine.budget import Budget
from squadlab.engine.questions import Questions
from squadlab.engine.routes import Routes
from squadlab.engine.schedule import Dispatcher
from squadlab.journal.log import Journal
from squadlab.tools.desk import Desk
from squadlab.tools.kit import tools_of
from squadlab.tools.site import Site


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
        self.tools = {member.name: tools_of(member) for member in state.team.members}
        self.wanted_more_rounds = False
        self._shared: dict[str, Desk] = {}
        self._readers: Counter[str] = Counter()
        self._lanes: Counter[str] = Counter()
        self._free_lanes: dict[str, list[int]] = defaultdict(list)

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
