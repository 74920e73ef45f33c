"""The sandbox of one worktree."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from squadlab.background import finish, in_thread
from squadlab.errors import SandboxError
from squadlab.workspace.sandbox.access import Grants
from squadlab.workspace.sandbox.environment import Environment
from squadlab.workspace.sandbox.network import Network, Permit
from squadlab.workspace.sandbox.process import Process
from squadlab.workspace.sandbox.support import confinement

if TYPE_CHECKING:
    from squadlab.workspace.sandbox.layout import Layout


@dataclass(frozen=True)
class Outcome:
    exit_code: int | None
    """None if the command timed out or was stopped."""
    output: str
    seconds: float


class Sandbox:
    """Runs shell commands in a worktree. It holds nothing until the first one."""

    def __init__(
        self,
        worktree: Path,
        environment: Environment,
        *,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        permit: Permit | None = None,
        unconfined: bool = False,
    ) -> None:
        self._worktree = worktree
        self._environment = environment
        self._grants = Grants(tuple(readable), tuple(writable), tuple(hidden))
        self._unconfined = unconfined
        self._network = Network(permit, self._tell)
        self._layout: Layout | None = None
        self._processes: list[Process] = []
        self._launching = asyncio.Lock()

    async def run(self, command: str, timeout: float) -> Outcome:
        """Run `command` to its end. Nothing that it starts outlives the call."""
        return await self._complete(command, timeout, setting_up=False)

    async def set_up(self, command: str, timeout: float) -> Outcome:
        """Run the user's own command, with the network open and a private venv to fill."""
        return await self._complete(command, timeout, setting_up=True)

    async def start(self, command: str) -> Process:
        """Leave `command` running. Later commands can reach its servers."""
        return await self._launch(f"trap wait EXIT; {command}", setting_up=False)

    async def stop_all(self) -> None:
        async with self._launching:
            await self._stop_processes()

    async def close(self) -> None:
        """Stop everything, and remove the scratch folders and what `set_up` installed."""
        await finish(self._release())

    async def _release(self) -> None:
        async with self._launching:
            await self._stop_processes()
            await self._network.close()
            layout, self._layout = self._layout, None
            if layout:
                await in_thread(layout.remove)

    async def _stop_processes(self) -> None:
        await finish(asyncio.gather(*(process.stop() for process in self._processes)))

    async def _complete(self, command: str, timeout: float, *, setting_up: bool) -> Outcome:
        began = time.monotonic()
        process = await self._launch(command, setting_up=setting_up)
        try:
            exit_code = await process.wait(timeout)
        finally:
            await process.stop()
        return Outcome(exit_code, process.output(), time.monotonic() - began)

    async def _launch(self, command: str, *, setting_up: bool) -> Process:
        async with self._launching:
            try:
                layout = self._layout or await in_thread(self._lay_out)
                if setting_up:
                    order = await in_thread(layout.set_up_order, command)
                else:
                    order = layout.order(command)
                self._network.join(order)
            except OSError as error:
                raise SandboxError(f"The sandbox could not be prepared: {error}.") from error
            process = Process(order)
            self._processes = [*(each for each in self._processes if each.running), process]
            try:
                await finish(self._await_start(process))
            except asyncio.CancelledError:
                await process.stop()
                raise
            return process

    async def _await_start(self, process: Process) -> None:
        self._network.keep(await process.started())

    def _lay_out(self) -> "Layout":
        from squadlab.workspace.sandbox.layout import Layout

        kind = confinement(self._unconfined)
        self._layout = Layout(self._worktree, self._environment, self._grants, kind)
        return self._layout

    def _tell(self, text: str) -> None:
        """Most clients hide a proxy's reason, so it goes into the output as well."""
        for process in self._processes:
            if process.running:
                process.note(text)
