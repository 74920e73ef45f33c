"""A running command, with all that it starts."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
from typing import IO, TYPE_CHECKING, cast

from squadlab.background import finish
from squadlab.errors import SandboxError
from squadlab.workspace.sandbox.launch import encode, spawn
from squadlab.workspace.sandbox.launcher import FAILED, READY
from squadlab.workspace.sandbox.output import Output

if TYPE_CHECKING:
    from squadlab.workspace.sandbox.launcher import Order

_FLOOD_BYTES = 32 << 20
_STOP_SECONDS = 10


class Process:
    def __init__(self, order: Order) -> None:
        self._launcher, self._control = spawn(order)
        self._pipe = cast("IO[bytes]", self._launcher.stdout).fileno()
        os.set_blocking(self._pipe, False)
        self._control.setblocking(False)
        self._output = Output()
        self._stopping = False
        self._started: asyncio.Future[list[int]] = asyncio.get_running_loop().create_future()
        self._ended = asyncio.create_task(self._follow(order))

    @property
    def running(self) -> bool:
        return not self._ended.done()

    def output(self) -> str:
        """What it wrote to stdout and stderr since the last call."""
        return self._output.take(final=not self.running)

    async def wait(self, timeout: float | None) -> int | None:
        """The exit code. None if it still runs after `timeout` seconds, or was stopped."""
        await asyncio.wait([self._ended], timeout=timeout)
        if self.running:
            return None
        reply = self._ended.result()
        if reply.startswith(READY) and reply[1:].isdigit():
            return int(reply[1:])
        if self._stopping:
            return None
        if reply.startswith(FAILED):
            reason = os.fsdecode(reply[1:])
            raise SandboxError(f"The sandbox could not start the command: {reason}.")
        raise SandboxError(f"The sandbox's launcher died. {self.output()[-500:]}".strip())

    async def stop(self) -> None:
        """Kill it and all that it started, and wait until they are gone."""
        self._stopping |= self.running
        with contextlib.suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
        await finish(self._await_end())

    async def started(self) -> list[int]:
        """Wait until it runs. Returns the descriptors of the network, if it made one."""
        waiting: list[asyncio.Future[list[int]] | asyncio.Future[bytes]]
        waiting = [self._started, self._ended]
        await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        if self._started.done():
            return self._started.result()
        await self.wait(None)
        return []

    def note(self, text: str) -> None:
        self._output.add(f"[squadlab] {text}\n".encode())

    async def _await_end(self) -> None:
        await asyncio.wait([self._ended], timeout=_STOP_SECONDS)
        if self.running:
            self._launcher.kill()
            await asyncio.wait([self._ended])

    async def _follow(self, order: Order) -> bytes:
        reading = asyncio.create_task(self._read_output())
        try:
            return await self._converse(order)
        finally:
            self._control.close()
            reading.cancel()
            await asyncio.wait([reading])
            self._drain()
            while self._launcher.poll() is None:
                await asyncio.sleep(0.001)
            cast("IO[bytes]", self._launcher.stdout).close()

    async def _converse(self, order: Order) -> bytes:
        loop, reply = asyncio.get_running_loop(), b""
        with contextlib.suppress(OSError):
            await loop.sock_sendall(self._control, encode(order))
            await _readable(self._control.fileno())
            reply, network, _, _ = socket.recv_fds(self._control, 1, 3)
            for descriptor in network:
                os.set_inheritable(descriptor, False)
            if reply == READY:
                self._started.set_result(network)
            while more := await loop.sock_recv(self._control, 4096):
                reply += more
        return reply

    async def _read_output(self) -> None:
        total = 0
        while True:
            await _readable(self._pipe)
            if not (data := os.read(self._pipe, 1 << 16)):
                return
            self._output.add(data)
            total += len(data)
            if total > _FLOOD_BYTES:  # Endless output must not take the loop from other agents.
                await asyncio.sleep(0.005)

    def _drain(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._output.add(os.read(self._pipe, 1 << 20))


async def _readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
