"""A coding agent on the official SDK that follows a script: actor.py FOLDER [TRAIT...].

FOLDER/script.json has a list of steps for each prompt. What happens is appended to FOLDER/log.
"""

import asyncio
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import acp
from acp import schema

FOLDER, TRAITS = Path(sys.argv[1]), sys.argv[2:]
OFFERS = {"model": ["small", "large"], "thought_level": ["low", "high"]}
OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ("allow_always", "allow_once", "reject_always", "reject_once")
]


def log(**entry):
    with (FOLDER / "log").open("a") as file:
        print(json.dumps(entry), file=file)


class Actor:
    def __init__(self):
        self.chosen = {category: values[0] for category, values in OFFERS.items()}

    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        able = {"mcpCapabilities": {"http": "stdio-only" not in TRAITS}}
        return schema.InitializeResponse(protocol_version=1, agent_capabilities=able)

    async def new_session(self, cwd, mcp_servers, **_):
        if "signed-out" in TRAITS:
            raise acp.RequestError.auth_required()
        self.servers = mcp_servers
        return schema.NewSessionResponse(session_id="s", config_options=self.options())

    async def set_config_option(self, config_id, session_id, value, **_):
        self.chosen[config_id] = value
        return schema.SetSessionConfigOptionResponse(config_options=self.options())

    def options(self):
        return [
            {"type": "select", "id": name, "name": name, "category": name}
            | {"currentValue": self.chosen[name]}
            | {"options": [{"value": value, "name": value} for value in values]}
            for name, values in OFFERS.items()
        ]

    async def prompt(self, session_id, prompt, **_):
        steps, *later = json.loads((FOLDER / "script.json").read_text()) or [[]]
        (FOLDER / "script.json").write_text(json.dumps(later))
        log(prompt=prompt[0].text, pid=os.getpid(), chosen=self.chosen, env=dict(os.environ))
        for name, *arguments in steps:
            if reason := await getattr(self, name)(*arguments):
                return schema.PromptResponse(stop_reason=reason)
        return schema.PromptResponse(stop_reason="end_turn")

    async def update(self, name, **fields):
        update = {"sessionUpdate": name} | fields
        typed = schema.SessionNotification(session_id="s", update=update).update
        await self.client.session_update(session_id="s", update=typed)

    async def say(self, text):
        await self.update("agent_message_chunk", content={"type": "text", "text": text})

    async def act(self, kind, title, path=None, arguments=None, work=lambda: None):
        call = {"toolCallId": uuid.uuid4().hex}
        about = {"kind": kind, "title": title, "rawInput": arguments}
        await self.update("tool_call", **call, **about, locations=path and [{"path": path}])
        asked = schema.ToolCallUpdate(**call)
        answer = await self.client.request_permission(
            session_id="s", tool_call=asked, options=OPTIONS
        )
        log(answer=answer.outcome.option_id)
        if allowed := answer.outcome.option_id.startswith("allow"):
            await asyncio.to_thread(work)
        status = "completed" if allowed else "failed"
        await self.update("tool_call_update", **call, status=status, rawOutput=f"{title}: {status}")

    async def write(self, path, content):
        file = Path(path).absolute()
        await self.act("edit", f"Write {path}", str(file), work=lambda: file.write_text(content))

    async def together(self, *steps):
        await asyncio.gather(*(getattr(self, name)(*arguments) for name, *arguments in steps))

    async def unasked(self, command):
        subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)

    async def use(self, name, arguments):
        import mcp
        from mcp.client.streamable_http import streamable_http_client

        from squadlab.connect.mcp.client import bearing

        async def call():
            if isinstance(server := self.servers[0], schema.HttpMcpServer):
                http = bearing(server.headers[0].value.removeprefix("Bearer "))
                way = streamable_http_client(server.url, http_client=http)
            else:
                env = {variable.name: variable.value for variable in server.env}
                way = mcp.StdioServerParameters(command=server.command, args=server.args, env=env)
            async with mcp.Client(way) as client:
                tools = [tool.name for tool in (await client.list_tools()).tools]
                log(tools=tools, result=(await client.call_tool(name, arguments)).content[0].text)

        title = f"mcp__squadlab__{name}"
        await self.act("other", title, arguments=arguments, work=lambda: asyncio.run(call()))

    async def spend(self, amount, currency="USD"):
        counts = {"totalTokens": 120, "inputTokens": 100, "outputTokens": 20}
        cost = {"amount": amount, "currency": currency}
        await self.update("usage_update", used=1, size=9, cost=cost, cumulativeUsage=counts)

    async def daemon(self):
        stubborn = ["sh", "-c", "trap '' TERM; exec sleep 600"]
        log(pid=subprocess.Popen(stubborn, start_new_session=True).pid)

    async def crash(self):
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(3)

    async def hang(self):
        log(hanging=True)
        await asyncio.sleep(600)

    async def babble(self):
        await asyncio.to_thread(subprocess.run, ["yes", "not json"], stdout=OUTPUT)

    async def end(self, reason):
        return reason


if __name__ == "__main__":
    OUTPUT = os.dup(1)
    print("A banner, which is no message.", flush=True)
    asyncio.run(acp.run_agent(Actor()))
