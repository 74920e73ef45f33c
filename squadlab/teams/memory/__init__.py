"""What agents remember between runs: a history each, and the squad's decisions."""

import copy
from contextlib import suppress
from datetime import UTC, datetime
from typing import Self

from squadlab.errors import InvalidValueError
from squadlab.teams.folders.names import folder_name, unique_folder_name
from squadlab.teams.folders.roster import TEAM, read_roster
from squadlab.teams.folders.state import StateFolder, mapping
from squadlab.teams.memory import passages
from squadlab.teams.memory.passages import Hit
from squadlab.teams.workspaces import Location

__all__ = ["Hit", "Memory"]

DECISIONS = "decisions.md"
NO_DECISIONS = "# Squad Decisions\n\n## Active Decisions\n"
EXCERPT_BYTES = 6000
PAGE_BYTES = 12_000
_OWNER = ".name"
_REGISTRY = "casting/registry.json"


class Memory:
    """The memory in a workspace's `.squadlab/` or in a `.squad/` folder.

    Agents are given by name. Reading creates nothing, and writing only ever appends. Every method
    blocks on the disk, and is safe from any thread or process. For an agent's tools:
    `remember`, `decide`, `read`, `decisions` and `search`. For its prompt: `excerpt`.
    """

    def __init__(self, folder: Location) -> None:
        self._state = StateFolder(folder)
        self._pinned: dict[str, str] | None = None

    def as_listed_now(self) -> Self:
        """For a step over many agents: it reads the roster once, and not again for each."""
        pinned = copy.copy(self)
        pinned._pinned = self._listed()
        return pinned

    def onboard(self, name: str, role: str, charter: str = "", project: str = "") -> None:
        """Write the agent's charter.md and history.md. A file that is there is left alone."""
        with self._state.locked("memory"):
            folder = self._open_history(name, project)
            if not self._state.file(f"{folder}/charter.md"):
                self._state.write_text(f"{folder}/charter.md", titled(name, role, charter))

    def remember(self, name: str, text: str) -> None:
        """Add a dated note to the agent's history."""
        entry = f"- {datetime.now(UTC):%Y-%m-%d}: {_indented(text)}\n"
        with self._state.locked("memory"):
            self._state.append(f"{self._open_history(name)}/history.md", entry)

    def decide(self, name: str, title: str, text: str, why: str = "") -> None:
        """Add a decision for the whole squad, under the agent's name."""
        entry = (
            f"\n### {datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}: {_line(title)}\n"
            f"**By:** {_line(name)}\n**What:** {_indented(text)}\n"
        ) + (f"**Why:** {_indented(why)}\n" if why.strip() else "")
        with self._state.locked("memory"):
            opening = "" if self._state.file(DECISIONS) else NO_DECISIONS
            self._state.append(DECISIONS, opening + entry)

    def read(self, name: str, page: int = 1) -> str:
        """12 kB of the agent's history, the newest on page 1. It says if there is more."""
        return self._page(f"{self.folder_of(name)}/history.md", page)

    def decisions(self, page: int = 1) -> str:
        """The squad's decisions, in pages like `read`."""
        return self._page(DECISIONS, page)

    def search(self, query: str, limit: int = 20) -> list[Hit]:
        """The best lines in all histories and decisions, Squad's inbox and archive included."""
        listed = {folder: name for name, folder in self._listed().items()}
        inbox = [f"decisions/inbox/{name}" for name in self._state.names_in("decisions/inbox")]
        owners = dict.fromkeys([DECISIONS, "decisions-archive.md", *inbox], "")
        for folder in self._state.names_in("agents"):
            owner = listed.get(folder) or self._state.text(f"agents/{folder}/{_OWNER}") or folder
            owners[f"agents/{folder}/history.md"] = owner
        files = [
            (name, path, by) for name, by in owners.items() if (path := self._state.file(name))
        ]
        return passages.search(files, query, limit)

    def excerpt(self, name: str, limit: int = EXCERPT_BYTES) -> str:
        """For a prompt: the opening and the end of the decisions and of the agent's history.

        It has at most `limit` bytes and reads no more than that. It is empty with no memory.
        """
        history = f"{self.folder_of(name)}/history.md"
        labels = {DECISIONS: "The squad's decisions:\n", history: "Your notes from earlier work:\n"}
        files = {label: path for file, label in labels.items() if (path := self._state.file(file))}
        parts: dict[str, str] = {}
        # The smaller file goes first, so that the larger gets the room that it leaves.
        for label in sorted(files, key=lambda label: files[label].stat().st_size):
            room = limit // (len(files) - len(parts)) - len(label) - 2
            text = passages.ends(files[label], room) if room > 0 else ""
            parts[label] = "" if _is_blank(text) else label + text
            limit -= len(parts[label].encode()) + 2
        return "\n\n".join(parts[label] for label in files if parts[label])

    def folder_of(self, name: str) -> str:
        """The agent's folder, such as `agents/keyser`. No other name has the same one."""
        if not name.strip():
            raise InvalidValueError("Memory belongs to an agent, and this one has no name.")
        listed = self._listed()
        if name in listed:
            return f"agents/{listed[name]}"
        plain = folder_name(name)
        owner = self._state.text(f"agents/{plain}/{_OWNER}")
        is_free = owner in ("", name) and plain not in listed.values()
        return f"agents/{plain if is_free else unique_folder_name(name)}"

    def _listed(self) -> dict[str, str]:
        """Folders by name: those that team.md gives, and those handed on in a recast."""
        if self._pinned is not None:
            return self._pinned
        listed, folders = {}, self._state.names_in("agents")
        with suppress(InvalidValueError):
            for entry in map(mapping, mapping(self._state.json(_REGISTRY).get("agents")).values()):
                if entry.get("folder") in folders:
                    listed[str(entry.get("persistent_name"))] = entry["folder"]
        # With no team.md, a charter's title would pass for its agent's exact name.
        roster = read_roster(self._state) if self._state.file(TEAM) else []
        return listed | {m.name: m.folder for m in roster if m.kind in ("agent", "coordinator")}

    def _open_history(self, name: str, project: str = "") -> str:
        folder = self.folder_of(name)
        if not self._state.file(f"{folder}/history.md"):
            context = f"- **Project:** {_line(project)}\n\n" if project.strip() else ""
            if not self._state.names_in(folder):
                self._state.write_text(f"{folder}/{_OWNER}", name)
            self._state.append(f"{folder}/history.md", _HISTORY.format(context))
        return folder

    def _page(self, file: str, number: int) -> str:
        if number < 1:
            raise InvalidValueError(f"Pages count from 1, the newest, so there is no {number}.")
        path = self._state.file(file)
        return passages.page(path, number, PAGE_BYTES) if path else ""


_HISTORY = "# Project Context\n\n{}## Learnings\n\n"


def titled(name: str, role: str, charter: str) -> str:
    """A charter as a file: it has a title, and ends its last line."""
    title = "" if charter.startswith("# ") else f"# {_line(name)} — {_line(role)}\n\n"
    return f"{title}{charter}".rstrip() + "\n"


def _is_blank(text: str) -> bool:
    return text in ("", NO_DECISIONS.strip(), _HISTORY.format("").strip())


def _line(text: str) -> str:
    return " ".join(text.split())


def _indented(text: str) -> str:
    """Later lines are indented, so that no text can pass for another entry or author."""
    if not text.strip():
        raise InvalidValueError("There is nothing to remember: the text is empty.")
    return "\n    ".join(text.strip().splitlines())
