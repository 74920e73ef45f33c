"""A model that stays loaded, and the queue of agents that share it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from squadlab.providers.embedded.hardware import quantization
from squadlab.providers.embedded.process import ModelProcess
from squadlab.values.model import ModelSpec

OnProgress = Callable[[str, float | None], object]


class Resident:
    def __init__(self, model: ModelSpec, folder: Path | None) -> None:
        self._model, self._folder = model, folder
        self._process: ModelProcess | None = None
        self._queue = asyncio.Lock()
        self._leaving: asyncio.Task[None] | None = None

    @property
    def loaded(self) -> bool:
        return self._process is not None and self._process.alive

    @contextlib.asynccontextmanager
    async def turn(self, on_progress: OnProgress) -> AsyncIterator[ModelProcess]:
        """Wait for the model, and load it if it is new or has crashed."""
        await self._queue.acquire()
        try:
            if self._process is None or not self._process.alive:
                await self.unload()
                self._process = await self._load(on_progress)
            yield self._process
        finally:
            # A cancelled caller leaves at once. The next one waits until the model is idle.
            self._leaving = asyncio.create_task(self._leave())

    async def unload(self) -> None:
        process, self._process = self._process, None
        if process:
            await process.kill()

    async def _leave(self) -> None:
        try:
            if self._process:
                await self._process.settle()
        finally:
            self._queue.release()

    async def _load(self, on_progress: OnProgress) -> ModelProcess:
        name = self._model.name

        def report(line: dict[str, Any]) -> None:
            text = f"Downloading {name} ({line['total'] / 1e9:.1f} GB)"
            on_progress(text, min(line["done"] / line["total"], 1.0))

        process = await ModelProcess.start(self._model.id)
        try:
            folder = self._folder or Path(await process.order("fetch", report, repository=name))
            on_progress(f"Loading {name}", None)
            await process.order("load", folder=str(folder), quantization=quantization(folder))
        except BaseException:
            await process.kill()
            raise
        return process
