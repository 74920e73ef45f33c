"""Lets the arms of a study on the embedded model share their luck, and most of their waiting."""

import asyncio
from collections import Counter, defaultdict
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import patch

from pydantic import TypeAdapter

from squadlab.files import write_text
from squadlab.home import private_folder
from squadlab.providers import embedded
from squadlab.providers.request import Reply, Request
from squadlab.run.sameness import digest
from squadlab.values.model import ModelSpec

_REPLY = TypeAdapter(Reply)


def shared_replies() -> AbstractContextManager[object]:
    """The nth time that a conversation asks something, it gets what others got the nth time.

    Each arm's outcomes are distributed as they would be alone, and it pays for every reply.
    """
    complete, times = embedded.complete, Counter[tuple[str | None, str]]()
    locks = defaultdict[Path, asyncio.Lock](asyncio.Lock)

    async def once(model: ModelSpec, request: Request) -> Reply:
        question = digest(model.id, embedded.options_of(request))
        times[request.cache_key, question] += 1
        path = private_folder("replies") / f"{question}-{times[request.cache_key, question]}.json"
        async with locks[path]:
            if not path.exists():
                write_text(path, _REPLY.dump_json(await complete(model, request)).decode())
        return _REPLY.validate_json(path.read_bytes())

    return patch.object(embedded, "complete", once)
