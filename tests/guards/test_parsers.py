"""Whatever a server, a model or a folder holds: a value or a SquadlabError, and nothing else."""

import asyncio
import json
import random
from contextlib import suppress

import pytest

from squadlab.errors import SquadlabError
from squadlab.providers.actions import act
from squadlab.providers.request import Reply, Request
from squadlab.teams.folders.reading import read_team
from squadlab.tools.kit import BUILT_IN
from squadlab.values.team import Team
from squadlab.workspace.notebooks import Notebook
from tests.providers import recordings
from tests.providers.playback import SSE, Answer, Playback
from tests.providers.test_actions import TASK, TOOLS, said
from tests.teams.folders import samples
from tests.tools.test_notebooks import stored, v4

VALUES = [None, True, -1, 1.5, 10**30, "", "x", "\ud800", [], [None], [[]], {}, {"type": 1}]
SCRAPS = ["", "\n", "|", "`" * 3, "\0", "\u2028", '"', "{", "[" * 3000, "# ", "../", "<!--", "é"]


def reshaped(value, rng):
    """With one of its parts, at any depth, replaced by a value of any type."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.15:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy = value.copy()
    copy[key] = reshaped(value[key], rng)
    return copy


def damaged(text, rng):
    with suppress(ValueError, RecursionError):
        if rng.random() < 0.8:
            return json.dumps(reshaped(json.loads(text), rng))
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(SCRAPS) + text[at + rng.choice([0, 1, 9, 999]) :]


def outcomes(attempt, times):
    found = set()
    for seed in range(times):
        try:
            found.add(type(attempt(random.Random(seed))))
        except SquadlabError:
            found.add(SquadlabError)
    return found


@pytest.mark.skipif(not recordings.PATH.exists(), reason="the recordings are absent")
def test_any_damage_to_an_event_stream():
    streams = [one for one in recordings.load() if one["streamed"] and len(one["body"]) < 20_000]

    def attempt(rng):
        one = rng.choice(streams)
        lines = one["body"].split("\n")
        events = [n for n, line in enumerate(lines) if line.startswith("data: ")]
        for n in rng.sample(events, min(2, len(events))):
            lines[n] = "data: " + damaged(lines[n][6:], rng)
        server.play(Answer(["\n".join(lines).encode()], content_type=SSE))
        model = server.model(f"{recordings.PREFIXES[one['protocol']]}/test", price=(1, 2))
        return model.ask("Hi", retries=0).text

    with Playback() as server:
        assert outcomes(attempt, 600) == {str, SquadlabError}


def test_any_damage_to_a_models_action():
    choices = [
        {"name": "edit_file", "arguments": {"path": "a.py", "old": "a", "new": "b"}},
        {"name": "write_file", "arguments": {"path": "a.py"}},
        {"name": "give_verdict", "arguments": {"approve": True, "feedback": ""}},
    ]

    def attempt(rng):
        async def ask(_):
            return said(
                damaged(json.dumps(rng.choice(choices)), rng), rng.choice(["stop", "length"])
            )

        reply = asyncio.run(act(Request((TASK,), "", TOOLS), ask))
        BUILT_IN[reply.tool_calls[0].name].arguments(reply.tool_calls[0])
        return reply

    assert outcomes(attempt, 600) == {Reply, SquadlabError}


def test_any_damage_to_a_squad_folder(tmp_path):
    def attempt(rng):
        files = dict(samples.FILES)
        for name in rng.choices([*files, "team.md", "team.md"], k=5):
            files[name] = damaged(files[name], rng)
        return read_team(samples.make(tmp_path, files)).team

    assert outcomes(attempt, 300) - {SquadlabError} == {Team}


def test_any_damage_to_a_notebook():
    text = stored(
        v4.new_code_cell("x", outputs=[v4.new_output("display_data", {"text/plain": "1"})])
    )

    def attempt(rng):
        notebook = Notebook.parse(damaged(text, rng))
        return notebook and notebook.with_text(notebook.text() + "# %% code cell\ny")

    assert outcomes(attempt, 1000) == {str, type(None)}
