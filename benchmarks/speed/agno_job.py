"""The overhead job on Agno, the fastest peer, on its fastest transport. Run by Agno's Python."""

import asyncio
import json
import sys
import time
import uuid
from pathlib import Path

from agno.agent import Agent
from agno.models.openai import OpenAIChat
from openai import AsyncOpenAI, DefaultAioHttpClient


async def measure(url: str, folder: Path, tasks: int) -> dict[str, float]:
    reads = []

    async def read_file(path: str) -> str:
        """Read a text file."""
        reads.append(path)
        return (folder / path).read_text()

    async def one(agent: Agent) -> None:
        events = agent.arun("Read notes.txt.", session_id=uuid.uuid4().hex, stream=True)
        answer = "".join([e.content or "" async for e in events if e.event == "RunContent"])
        assert len(answer.split()) == 200

    async with AsyncOpenAI(base_url=url, api_key="x", http_client=DefaultAioHttpClient()) as client:
        model = OpenAIChat(id="gpt-4o-mini", base_url=url, api_key="x", async_client=client)
        agent = Agent(model=model, instructions="You read.", tools=[read_file], telemetry=False)
        await one(agent)
        reads.clear()
        wall, cpu = time.perf_counter(), time.process_time()
        await asyncio.gather(*(one(agent) for _ in range(tasks)))
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return {"cpu": cpu, "wall": wall, "calls": len(reads) + tasks}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(measure(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])))))
