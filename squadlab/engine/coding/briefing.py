"""The one prompt of a coding agent's turn. Each turn is a new session, so it holds the past too."""

from collections.abc import Sequence
from pathlib import Path

from squadlab.engine.prompts import transcript
from squadlab.journal.state import Conversation
from squadlab.tools.excerpt import ends
from squadlab.values.conversation import UserMessage

LONGEST_PAST = 80_000
_SHELL = (
    "Run commands with its run_command, which is sandboxed. "
    "Your own shell needs the user's approval, and may be refused."
)


def briefing(conversation: Conversation, tools: Sequence[str], folder: Path, kept: bool) -> str:
    first, *later = conversation.messages
    latest = later.pop().text if later and isinstance(later[-1], UserMessage) else ""
    rule = "do not commit" if kept else "change nothing"
    parts = [
        conversation.system,
        f"The MCP server squadlab gives you these tools: {', '.join(tools)}.",
        "run_command" in tools and _SHELL,
        f"Stay in your working folder, {folder}, and {rule}.",
        first.text,
        later and f"What has happened since:\n{ends(transcript(later), LONGEST_PAST)}",
        latest or (later and "You were interrupted. See what the files hold now, and carry on."),
    ]
    return "\n\n".join(str(part) for part in parts if part)
