"""A desk: where an agent works. Its worktree and sandbox are made when first needed."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

from squadlab.background import in_thread
from squadlab.errors import RunError, ToolError, WorkspaceError
from squadlab.tools.excerpt import ends, with_reasons
from squadlab.tools.place import Place, locate
from squadlab.tools.site import Site
from squadlab.workspace.sandbox import Outcome, Process, Sandbox
from squadlab.workspace.worktree import Worktree

SETUP_TIMEOUT = 1800

Permit = Callable[[str], Awaitable[bool]]


class Desk:
    def __init__(self, site: Site, commit: str, permit: Permit | None = None) -> None:
        """`permit` decides which hosts commands may reach. A desk without one runs none."""
        self.site = site
        self.commit = commit
        self.written: set[str] = set()
        self.processes: dict[int, Process] = {}
        self.set_up_at = site.snapshot
        """The commit whose dependencies are installed."""
        self._permit = permit
        self._worktree: Worktree | None = None
        self._root = ""
        self._sandbox: Sandbox | None = None
        self._leasing = asyncio.Lock()
        self._littered = self._checked = False
        self._told: set[str] = set()

    async def worktree(self) -> Worktree:
        if not self._root:
            async with self._leasing:
                if not self._root:
                    await self._prepare()
        if not Path(self._root).is_dir():  # A write would make it anew, with all else deleted.
            raise WorkspaceError(f"The worktree {self._root} was deleted. run.resume() goes on.")
        assert self._worktree
        return self._worktree

    async def place(self, path: str, *, write: bool = False, follow: bool = True) -> Place:
        """A path in the user's project, as an objective may spell it, means the desk's copy."""
        project = self.site.project
        if project and path.startswith(f"{project}{os.sep}"):
            path = os.path.relpath(path, project)
        return await self.literal_place(path, write=write, follow=follow)

    async def literal_place(self, path: str, *, write: bool, follow: bool = True) -> Place:
        await self.worktree()
        granted, readable = self.site.options.allow.writable, () if write else self.site.readable
        place = locate(path, self._root, (*granted, *readable), follow)
        if place.root != self._root:
            for folder in self.site.closed(write=write):
                if place.touches(folder, write=write):
                    raise ToolError(f"{path} is refused: the grant of {place.root} omits {folder}.")
        return place

    def note_written(self, place: Place) -> None:
        self._littered = True
        if place.root == self._root:
            self.written.add(place.relative)

    async def sandbox(self) -> Sandbox:
        await self.worktree()
        self._littered = True
        return await self._open_sandbox()

    async def set_up(self) -> None:
        """Run the user's setup command on the files as they are now."""
        assert self._worktree and self.site.options.setup
        command = self.site.options.setup
        outcome = await (await self._open_sandbox()).set_up(command, SETUP_TIMEOUT)
        await in_thread(self._worktree.keep_untracked)
        if outcome.exit_code != 0:
            raise RunError(f"The setup command failed: {command}\n{ends(outcome.output, 2000)}")

    async def save(self, message: str) -> str:
        """Commit whatever has changed."""
        if self._worktree and self._littered:
            written, keys = sorted(self.written), self.site.keys
            self.commit = await in_thread(self._worktree.commit, message, written, keys)
        return self.commit

    @property
    def left_behind(self) -> dict[str, str]:
        """The files that the last save did not take, and why."""
        return self._worktree.left_behind if self._worktree else {}

    def news_of_losses(self) -> str:
        """For the agent, once a file: what it made that will not be in the result."""
        new = {path: why for path, why in self.left_behind.items() if path not in self._told}
        self._told.update(new)
        return f"\n[Not kept in the result: {with_reasons(new)}]" if new else ""

    async def stop_processes(self) -> None:
        if self._sandbox:
            await self._sandbox.stop_all()
        self.processes.clear()

    async def tidy(self) -> None:
        """Back to exactly the last commit."""
        if self._worktree and self._littered:
            await in_thread(self._worktree.clean)
            self._littered = False

    async def run_on_commit(self, command: str, timeout: float) -> Outcome:
        """Run a command on the committed files alone."""
        await self.tidy()
        sandbox, self._checked = await self.sandbox(), True
        return await sandbox.run(command, timeout)

    async def undo_check(self) -> None:
        """For whoever goes on working here. Most checks are a desk's last use, and skip this."""
        if self._checked:
            await self.tidy()
            self._checked = False

    async def close(self) -> None:
        try:
            if self._sandbox:
                await self._sandbox.close()
        finally:
            if self._worktree:
                await in_thread(self._worktree.release)

    async def _prepare(self) -> None:
        # Setup has the network, so it runs on the user's own files, before any agent's.
        needs_setup = bool(self._permit and self.site.options.setup)
        if not self._worktree:
            await in_thread(self._lease, self.site.snapshot if needs_setup else self.commit)
        assert self._worktree
        if needs_setup:
            await self.set_up()
            await in_thread(self._worktree.switch, self.commit)
        self._root = os.path.realpath(self._worktree.path)

    def _lease(self, commit: str) -> None:
        self._worktree = self.site.repository.lease(commit)
        for given in self.site.options.inputs:
            for path in self.site.places_of(given):
                self._worktree.link(path, Path(given.source))

    async def _open_sandbox(self) -> Sandbox:
        assert self._worktree
        site, grants = self.site, self.site.options.allow
        if self._sandbox:
            return self._sandbox
        history, environment = await in_thread(self._worktree.own_history), await site.environment()
        self._sandbox = self._sandbox or Sandbox(
            self._worktree.path,
            environment,
            readable=[history, *map(Path, site.readable)],
            writable=[*map(Path, grants.writable)],
            permit=self._permit,
            unconfined=grants.unconfined,
        )
        return self._sandbox
