"""The parent's end of the pipe to a model's process."""

import asyncio
import contextlib
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Self

from squadlab.errors import ContextOverflowError, ProviderError
from squadlab.providers.embedded.hardware import cores

QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "RUST_BACKTRACE": "0", "RUST_LOG": "error"}
SECONDS_TO_STOP = 3

OnLine = Callable[[dict[str, Any]], object]


class ModelProcess:
    """Takes one order at a time."""

    def __init__(self, name: str, child: asyncio.subprocess.Process, log: IO[bytes]) -> None:
        assert child.stdin and child.stdout
        self._name, self._child, self._log = name, child, log
        self._stdin, self._stdout = child.stdin, child.stdout
        self._busy = False

    @classmethod
    async def start(cls, name: str) -> Self:
        log = tempfile.TemporaryFile()  # noqa: SIM115
        # Its threads spin while they wait for each other, so one too many slows it tenfold.
        threads = {"RAYON_NUM_THREADS": str(cores())}
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", Path(__file__).with_name("worker.py")),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=log,
            env=threads | os.environ | QUIET,
            start_new_session=True,  # A kernel's interrupt goes to its whole process group.
        )
        return cls(name, child, log)

    @property
    def alive(self) -> bool:
        return self._child.returncode is None

    async def order(self, do: str, on_line: OnLine | None = None, **arguments: Any) -> Any:
        self._send(do=do, **arguments)
        self._busy = True
        line = await self._last_line(on_line)
        if "result" in line:
            return line["result"]
        if line["kind"] == "TooLongError":
            raise ContextOverflowError(f"{self._name}: {line['error']}")
        if line["kind"] == "RefusedError":
            raise ProviderError(line["error"])
        raise ProviderError(f"{self._name} failed to {do}: {line['error']}")

    async def settle(self) -> None:
        """End an abandoned order. A long prompt cannot be interrupted, except by a kill."""
        if self._busy and self.alive:
            self._send(do="cancel")
            try:
                await asyncio.wait_for(self._last_line(None), SECONDS_TO_STOP)
            except (TimeoutError, ProviderError):
                await self.kill()

    async def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._child.kill()
        self._stdin.close()
        await self._child.wait()
        self._log.close()

    def _send(self, **order: Any) -> None:
        self._stdin.write(json.dumps(order).encode() + b"\n")

    async def _last_line(self, on_line: OnLine | None) -> dict[str, Any]:
        while (raw := await self._stdout.readline()).endswith(b"\n"):
            line: dict[str, Any] = json.loads(raw)
            if "result" in line or "error" in line:
                self._busy = False
                return line
            if on_line:
                on_line(line)
        raise ProviderError(await self._obituary())

    async def _obituary(self) -> str:
        code = await self._child.wait()
        self._log.seek(0)
        last_words = self._log.read()[-400:].decode(errors="replace").strip()
        advice = "It may have run out of memory: close other programs, or choose a smaller model."
        return f"The process of {self._name} ended with code {code}. {last_words or advice}"
