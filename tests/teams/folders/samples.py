"""Small `.squad/` folders."""

HEAD = "# Shop\n\n> Sells things.\n\n## Members\n\n| Name | Role | Charter | Status |\n|-|-|-|-|\n"
FILES = {
    "team.md": HEAD
    + """\
| Ada | 🏗️ Lead & Architect | [charter](.squad/agents/ada/charter.md) | active |
| **Bo Li** | Backend Dev | `.ai-team/agents/bo/charter.md` | ✅ Active |
| Cy | QA Lead | — | 👤 Active |
| Dee | Product Owner | — | 👤 Human |
| @copilot | Coding Agent | — | 🤖 Coding Agent |

## Labels

| Name | Colour |
|---|---|
| bug | red |
""",
    "routing.md": "| Work Type | Route To |\n|---|---|\n| Payments | Bo Li |\n\nAsk Ada first.\n",
    "agents/ada/charter.md": "# Ada — Lead\n\nKeep it small.\n\n## Model\n\nPreferred: auto\n",
    "agents/bo/charter.md": "# Bo Li\n\n## Model\n\n- **Preferred:** `claude-sonnet-4.5`\n",
    "agents/bo/history.md": "Bo Li knows the till.\n",
    "config.json": '{"version": 1, "teamRoot": "C:\\\\elsewhere"}',
    "skills/unknown.bin": "\0\1",
}


def make(project, files=FILES, name=".squad", newline="\n"):
    for path, text in files.items():
        (project / name / path).parent.mkdir(parents=True, exist_ok=True)
        (project / name / path).write_text(text, newline=newline)
    return project


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def roles(team):
    return {agent.name: agent.role for agent in team.agents}
