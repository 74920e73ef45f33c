"""How each known coding agent is started, installed and signed in to."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from squadlab.values.coding_agent import CodingAgent, name_of

_SECRET_NAME = re.compile(
    r"(?i)((^|_)(KEYS?|PASS|PAT|DSN)|_PWD|APIKEY|TOKEN|SECRETS?|PASS(WORD|WD|PHRASE)|CREDENTIALS?)"
    r"(_|$)"
)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:@]*:[^/\s]+@")
_LOCATES_A_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def is_secret(name: str, value: str) -> bool:
    """A proxy's login does not count: without it, an agent would not reach its model."""
    has_password = _URL_WITH_PASSWORD.search(value) and not name.lower().endswith("_proxy")
    return bool(has_password or _SECRET_NAME.search(name))


@dataclass(frozen=True)
class Preset:
    name: str
    title: str
    command: tuple[str, ...]
    install: str
    sign_in: str
    own_keys: tuple[str, ...] = ()
    """How the names of the secret variables that it gets begin."""
    asking: Mapping[str, str] = field(default_factory=dict)
    """Variables that make it ask before it acts."""
    mode: str | None = None
    """The session mode in which it asks before it acts."""
    flags: Mapping[str, str] = field(default_factory=dict)
    """For "model" and "effort", if it takes them at launch and not in the session."""
    counts: Literal["prompt", "session", "call"] = "prompt"
    """What the token counts in its answer to a prompt cover."""

    def environment(self, named: Iterable[str] = ()) -> dict[str, str]:
        """The user's variables, without the secrets that are neither its own nor `named`."""
        kept = {
            name: value
            for name, value in os.environ.items()
            if name in named
            or name.startswith(self.own_keys)
            or not (is_secret(name, value) or name in _LOCATES_A_REPOSITORY)
        }
        # squadlab's tools are served on the loopback interface.
        direct = ",".join(filter(None, [kept.get("no_proxy") or kept.get("NO_PROXY"), "127.0.0.1"]))
        return {**kept, **self.asking, "NO_PROXY": direct, "no_proxy": direct}


_ALL = (
    Preset(
        "claude-code",
        "Claude Code",
        ("claude-agent-acp",),
        "npm install -g @agentclientprotocol/claude-agent-acp (it needs Node.js 22)",
        "Run claude and enter /login, or set ANTHROPIC_API_KEY.",
        ("ANTHROPIC_", "CLAUDE_"),
        mode="default",
    ),
    Preset(
        "codex",
        "Codex",
        ("codex-acp",),
        "npm install -g @agentclientprotocol/codex-acp (it needs Node.js 22)",
        "Run codex login, or set OPENAI_API_KEY.",
        ("OPENAI_", "CODEX_"),
        {"INITIAL_AGENT_MODE": "read-only", "NO_BROWSER": "1"},
    ),
    Preset(
        "gemini",
        "Gemini CLI",
        # In a folder that it does not trust, it connects to no MCP server, ours included.
        ("gemini", "--acp", "--approval-mode", "default", "--skip-trust"),
        "npm install -g @google/gemini-cli",
        "Run gemini and sign in, or set GEMINI_API_KEY.",
        ("GEMINI_", "GOOGLE_"),
        flags={"model": "--model"},
    ),
    Preset(
        "copilot",
        "Copilot CLI",
        ("copilot", "--acp"),
        "npm install -g @github/copilot",
        "Run copilot login, or set COPILOT_GITHUB_TOKEN.",
        ("COPILOT_GITHUB_", "COPILOT_PROVIDER_", "GH_TOKEN", "GITHUB_TOKEN"),
        {"COPILOT_ALLOW_ALL": "false"},
        flags={"model": "--model", "effort": "--reasoning-effort"},
        counts="session",
    ),
    Preset(
        "opencode",
        "OpenCode",
        ("opencode", "acp"),
        "npm install -g opencode-ai",
        "Run opencode auth login.",
        ("OPENCODE_", "ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_", "OPENROUTER_"),
        {"OPENCODE_PERMISSION": '{"edit": "ask", "bash": "ask", "webfetch": "ask"}'},
        counts="call",
    ),
)
PRESETS = {preset.name: preset for preset in _ALL}


def preset_of(agent: CodingAgent) -> Preset:
    if isinstance(agent, str):
        return PRESETS[agent]
    name = name_of(agent)
    sign_in = "Sign in with its own command, or name its key's variable in agent_env=."
    return Preset(name, name, agent, "give its full path, or put it on PATH", sign_in)
