"""A coding agent's process, as a transport for the protocol's messages."""

import asyncio
import contextlib
import json
import os
import signal
from asyncio.subprocess import Process, SubprocessStreamProtocol
from pathlib import Path
from typing import Any, Self

from squadlab.connect.agents.launch import Launch
from squadlab.connect.mcp.keeper import kept
from squadlab.errors import CodingAgentError

MAX_LINE_BYTES = 64 << 20
MAX_STRAY_LINES = 100
_TAIL_BYTES = 1500


class AgentProcess:
    """Unlike the SDK's own transport, it bounds what a broken agent can make us read."""

    def __init__(
        self, transport: asyncio.SubprocessTransport, streams: SubprocessStreamProtocol
    ) -> None:
        self._transport = transport
        self._process = Process(transport, streams, asyncio.get_running_loop())
        self._tail = b""
        self._stray_lines = 0
        self._fault = ""
        self._listening = asyncio.create_task(self._read_errors())
        self.last_result: dict[str, Any] = {}
        """As it came, with the fields that the SDK does not know."""

    @classmethod
    async def start(cls, launch: Launch, folder: Path) -> Self:
        loop = asyncio.get_running_loop()
        try:
            transport, streams = await loop.subprocess_exec(
                lambda: SubprocessStreamProtocol(MAX_LINE_BYTES, loop),
                *kept([launch.program or launch.preset.command[0], *launch.arguments]),
                cwd=folder,
                env=launch.environment | {"PWD": str(folder)},
                start_new_session=True,
            )
        except OSError as error:
            raise CodingAgentError(f"{launch.preset.title} cannot start: {error}") from None
        return cls(transport, streams)

    async def send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        await self._process.stdin.drain()

    async def receive(self) -> dict[str, Any] | None:
        while self._stray_lines < MAX_STRAY_LINES and (line := await self._line()):
            await asyncio.sleep(0)  # A flood must not take the loop from other agents.
            with contextlib.suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict) and "jsonrpc" in message:
                    if isinstance(result := message.get("result"), dict):
                        self.last_result = result
                    self._stray_lines = 0
                    return message
            self._stray_lines += 1
            self._remember(line)
        if self._stray_lines >= MAX_STRAY_LINES:
            self._fault = "prints text that is not the Agent Client Protocol"
        return None

    async def close(self) -> None:
        """End it and all that it started, and wait until they are gone."""
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):  # terminate() can lose the exit code.
                os.kill(self._process.pid, signal.SIGTERM)
        if output := self._transport.get_pipe_transport(1):
            output.close()  # Unread output would keep wait() waiting.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(self._listening, self._process.wait()), 15)
        self._transport.close()

    def last_words(self) -> str:
        """The end of what it printed besides messages."""
        return self._tail.decode(errors="replace").strip()

    def what_happened(self) -> str:
        return self._fault or f"ended early, with exit code {self._process.returncode}"

    async def _line(self) -> bytes:
        assert self._process.stdout
        try:
            return await self._process.stdout.readline()
        except ValueError:
            self._fault = f"printed a line of more than {MAX_LINE_BYTES >> 20} MB"
            return b""

    async def _read_errors(self) -> None:
        assert self._process.stderr
        while data := await self._process.stderr.read(1 << 16):
            self._remember(data)
            await asyncio.sleep(0)

    def _remember(self, data: bytes) -> None:
        self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
