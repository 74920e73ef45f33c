"""Marks an agent as Stuck when nothing has come from it for long."""

import asyncio
import time

from squadlab.journal.events import Stuck
from squadlab.journal.log import Journal

SILENT_SECONDS = 300.0


async def watch_silence(journal: Journal) -> None:
    state, streamed = journal.state, dict[str, int]()
    while True:
        await asyncio.sleep(SILENT_SECONDS / 2)
        before, streamed = streamed, {name: len(text) for name, text in journal.streaming.items()}
        asking = {question.conversation for question in state.open_questions}
        for name, conversation in state.conversations.items():
            under_way = name in streamed or conversation.running
            quiet = streamed.get(name, 0) in (0, before.get(name))
            long = time.time() - conversation.last_at >= SILENT_SECONDS
            if under_way and quiet and long and name not in asking and not conversation.stuck:
                journal.append(Stuck(conversation=name, why="it has been silent for long"))
