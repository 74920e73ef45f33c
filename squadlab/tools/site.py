"""What all the desks of one run share."""

import asyncio
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from squadlab.background import in_thread
from squadlab.home import home
from squadlab.values.change import Change
from squadlab.values.masking import masked
from squadlab.values.options import Input, RunOptions
from squadlab.workspace.exclusions import SECRET, reason_in_name
from squadlab.workspace.repository import Repository
from squadlab.workspace.sandbox import Environment, find_environment, find_python
from squadlab.workspace.secrets import keys_in


class Site:
    def __init__(self, options: RunOptions, outputs: Path) -> None:
        self.options = options
        self.project = Path(options.project) if options.project else None
        self.repository = Repository(self.project)
        self.outputs = outputs
        """The folder of tool outputs that were too long to show whole."""
        self.snapshot = ""
        self.left_out: dict[str, str] = {}
        self.keys: Collection[str] = ()
        self.readable = (*(given.source for given in options.inputs), *options.allow.readable)
        self._files: dict[str, asyncio.Future[tuple[str, ...]]] = {}

    async def files(self, commit: str) -> tuple[str, ...]:
        if commit not in self._files:
            self._files[commit] = asyncio.ensure_future(in_thread(self.repository.files, commit))
        listing = self._files[commit]
        return listing.result() if listing.done() else await asyncio.shield(listing)

    async def publish(self, branch: str, commit: str) -> Change:
        """Put a commit on a branch, and say what it changes."""
        await in_thread(self.repository.set_branch, branch, commit)
        return await self.change(self.snapshot, commit)

    async def change(self, base: str, commit: str) -> Change:
        change = await in_thread(self.repository.change, base, commit)
        return change.model_copy(update={"diff": self.mask(change.diff)})

    def mask(self, text: str) -> str:
        return masked(text, self.keys)

    async def learn_keys(self, known: Collection[str]) -> Collection[str]:
        """`known`, and the keys in the secret files that were left out or given as inputs."""
        files = [Path(path) for path in self.readable if reason_in_name(path) == SECRET]
        if self.project:
            files += [self.project / path for path, why in self.left_out.items() if why == SECRET]
        self.keys = {*known, *await in_thread(keys_in, files)} if files else known
        return self.keys

    async def environment(self) -> Environment:
        return await asyncio.shield(self._environment)

    @cached_property
    def _environment(self) -> asyncio.Future[Environment]:
        python = find_python(self.project, self.options.python)
        original = Path(self.options.original) if self.options.original else self.project
        return asyncio.ensure_future(in_thread(find_environment, original, python))

    def closed(self, *, write: bool) -> list[Path]:
        """What a grant of a folder above does not open. As for commands, the closest rule wins."""
        read_only = self.readable if write else ()
        folders = (Path.home(), home(), self.project, self.options.original, *read_only)
        return [Path(folder).resolve() for folder in folders if folder]

    def places_of(self, given: Input) -> list[str]:
        """An input that was left out of the project is also where the project's code expects it."""
        source = Path(given.source)
        if self.project and source.is_relative_to(self.project):
            own = source.relative_to(self.project).as_posix()
            if own != given.path and self.why_left_out(own):
                return [given.path, own]
        return [given.path]

    def why_left_out(self, path: str) -> str | None:
        folders = (f"{folder.as_posix()}/" for folder in Path(path).parents)
        return next(filter(None, map(self.left_out.get, (path, f"{path}/", *folders))), None)
