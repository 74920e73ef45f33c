"""The order of work, the cost of worktrees, and the tokens that squadlab adds."""

import json
import os
import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import squadlab as sl
from benchmarks.speed.stage import notes, readers, server, task_span
from squadlab.testing import ScriptedModel, Turn, call

DEVELOPER = sl.Agent(name="Dev", role="developer", job="writes the code")


def critical_path() -> Iterator[str]:
    eager, in_waves = [], []
    with server(0) as url:
        readers(url, 1).run("Warm up.")
        for seed in range(5):
            plan, critical, waves = _random_plan(random.Random(seed))
            eager.append(task_span(readers(url, 50).run("Wait.", plan=plan)) / critical)
            in_waves.append(waves / critical)
    yield f"Five random plans of 50 tasks: at worst {max(eager):.3f}x the critical path"
    yield f"The same, wave by wave (computed): {min(in_waves):.2f}x to {max(in_waves):.2f}x"


def _random_plan(chance: random.Random) -> tuple[list[sl.Task], float, float]:
    plan, ends, depths, waves = [], {}, {}, defaultdict(float)
    for name in map(str, range(50)):
        after = chance.sample(sorted(ends), min(len(ends), chance.randint(0, 2)))
        seconds = round(chance.choice([0.05, 0.1, 0.2, 0.8]) * chance.uniform(0.5, 1.5), 3)
        ends[name] = seconds + max((ends[other] for other in after), default=0)
        depths[name] = depth = 1 + max((depths[other] for other in after), default=0)
        waves[depth] = max(waves[depth], seconds)
        plan.append(sl.Task(id=name, text=f"wait {seconds}", agent="Reader", after=after))
    return plan, max(ends.values()), sum(waves.values())


def prompts() -> Iterator[str]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    def reply(turn: Turn) -> object:
        return call("read_file", path="notes.txt", start=turn.step) if turn.step < 9 else "Done."

    with ScriptedModel({"Dev": reply, "Lead": ["Done."]}) as scripted, notes() as folder:
        agents = [sl.Agent(name="Lead", role="lead"), DEVELOPER]
        squad = sl.Squad(agents=agents).with_models(scripted.model)
        squad.run("Read.", folder, plan=[sl.Task(id="a", text="Read the notes.", agent="Dev")])
    turns = [turn for turn in scripted.requests if turn.agent == "Dev"]
    fixed = turns[0].system + json.dumps(turns[0].body["tools"], separators=(",", ":"))
    tokenizer = Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))
    tokens = len(tokenizer.compile().encode(fixed).ids)
    yield f"A developer's system prompt and tools: {tokens} GPT-2 tokens"
    sent = [json.dumps([turn.body["tools"], turn.body["messages"]]) for turn in turns]
    repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(sent))  # noqa: RUF071
    yield f"Input bytes that repeat the last request's prefix: {repeated / sum(map(len, sent)):.0%}"
