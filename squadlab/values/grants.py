"""What `allow=` grants a run, beyond its worktrees."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from squadlab.errors import InvalidValueError
from squadlab.values.agent import BUILT_IN_TOOLS
from squadlab.values.value import Record

_ACTIONS = BUILT_IN_TOOLS | {"setup"}
_CONNECTION = re.compile(r"agent:.+|mcp:[\w-]+(/.+)?", re.DOTALL)
_HOST = re.compile(r"(\*\.)?([a-z0-9-]+\.)+[a-z0-9-]+|localhost")


class Grants(Record):
    tools: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    private_hosts: tuple[str, ...] = ()
    """Hosts that `fetch_url` may reach although their address is private."""
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    unconfined: bool = False

    def covers(self, subject: str) -> bool:
        """Whether a tool or a host needs no approval."""
        wildcards = tuple(host[1:] for host in self.hosts if host.startswith("*"))
        if subject in _ACTIONS:
            return subject in self.tools
        if _CONNECTION.fullmatch(subject):  # "mcp:docs" covers "mcp:docs/search".
            return subject in self.tools or subject.partition("/")[0] in self.tools
        return subject.lower() in self.hosts or subject.lower().endswith(wildcards)


def parse_grants(allow: Iterable[str | Path] | str | Path) -> Grants:
    found: dict[str, list[str]] = defaultdict(list)
    entries = [allow] if isinstance(allow, str | Path) else list(allow)
    for entry in entries:
        if entry != "unconfined":
            kind, value = _classify(entry)
            found[kind].append(value)
    return Grants.model_validate(found | {"unconfined": "unconfined" in entries})


def _classify(entry: str | Path) -> tuple[str, str]:
    text = str(entry)
    if isinstance(entry, Path) or text.startswith(("/", "~", ".")):
        return "readable", _existing(text)
    if text.startswith("write:"):
        return "writable", _existing(text.removeprefix("write:"))
    if re.fullmatch(r"private:[a-zA-Z0-9.:-]+", text):
        return "private_hosts", text.removeprefix("private:").lower()
    if text in _ACTIONS or _CONNECTION.fullmatch(text):
        return "tools", text
    if text == "network":
        return "hosts", "*"
    if _HOST.fullmatch(text.lower()):
        return "hosts", text.lower()
    raise InvalidValueError(
        f"allow= does not understand {entry!r}. It takes a host (example.org, *.example.org), "
        "a path to read (/data, ./data), write:PATH, private:HOST, a tool's name, "
        "mcp:SERVER, agent:NAME, network, or unconfined"
    )


def _existing(path: str) -> str:
    resolved = Path(path).expanduser().resolve()
    if not resolved.exists():
        raise InvalidValueError(f"allow= names the path {resolved}, which does not exist")
    return str(resolved)
