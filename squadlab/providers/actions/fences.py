"""Code between fences: writing it into a prompt, and reading it out of a reply."""

import re
from pathlib import PurePosixPath

CLOSING = "\n```\n\n"
"""Where a reply's code ends and its explanation begins."""

_LANGUAGES = {".py": "python", ".js": "javascript", ".ts": "typescript", ".md": "markdown"}


def fenced(text: str, path: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = text.removesuffix("\n")
    return f"{fence}{_LANGUAGES.get(PurePosixPath(path).suffix, '')}\n{body}\n{fence}"


def block_pattern(beginning: str) -> str:
    """Of a reply that wastes no tokens on a preamble."""
    return rf"```+[a-z0-9+#]*\n{beginning}(.|\n)*"


def may_hold_fences(path: str) -> bool:
    return PurePosixPath(path).suffix in (".md", ".markdown", ".mdx", ".qmd", ".rst", ".txt")


def unfenced(reply: str, nested: bool) -> tuple[str, bool]:
    """The text of the first block, and whether that block was closed."""
    opening = re.search(r"^(```+)[^`\n]*\n", reply, re.MULTILINE)
    if not opening or (nested and reply[: opening.start()].lstrip().startswith("#")):
        return reply.strip("\n") + "\n", False
    rest = reply[opening.end() :]
    closings = list(re.finditer(rf"^{opening[1]}[ \t]*$", rest, re.MULTILINE))
    if not closings:
        return rest.rstrip("\n") + "\n", False
    if not nested:
        return rest[: closings[0].start()], True
    inner = re.findall(rf"^{opening[1]}", rest, re.MULTILINE)
    return (rest[: closings[-1].start()], True) if len(inner) % 2 else (rest, False)
