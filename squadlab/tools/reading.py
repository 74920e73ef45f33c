"""Tools that look at files."""

import base64
import io
import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import BinaryIO

from squadlab.background import in_thread
from squadlab.errors import ToolError
from squadlab.tools.desk import Desk
from squadlab.tools.excerpt import MAX_OUTPUT, SAVED
from squadlab.tools.place import Place, locate
from squadlab.tools.tool import Caller, tool
from squadlab.values.conversation import Image
from squadlab.workspace.notebooks import Notebook, is_notebook

MAX_IMAGE = 3_500_000
MAX_LINE = 1_000_000
MAX_NOTEBOOK = 50 * 1024 * 1024
_QUICK = 200_000
# By content, not by name: providers reject the whole conversation for one mislabelled image.
_IMAGE = re.compile(
    rb"(?s)(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"
)


@tool()
async def read_file(caller: Caller, path: str, start: int = 1, end: int = 0) -> str | Image:
    """Read a text file, optionally only lines start to end, or look at an image."""
    desk = caller.desk
    if path.startswith(SAVED):
        place = locate(path.removeprefix(SAVED), str(desk.site.outputs))
    else:
        place = await desk.place(path)
    with open_existing(desk, place, path) as file:
        size = os.fstat(file.fileno()).st_size
        image = _IMAGE.match(file.read(12))
        file.seek(0)
        if image:
            return _image(file, f"image/{image.lastgroup}", size)
        if is_notebook(path) and 0 < size <= MAX_NOTEBOOK:
            return await in_thread(_cells, file, max(start, 1), end)
        if size < _QUICK:
            return _lines(file, max(start, 1), end)
        return await in_thread(_lines, file, max(start, 1), end)


def open_existing(desk: Desk, place: Place, path: str) -> BinaryIO:
    try:
        return place.open()
    except IsADirectoryError:
        raise ToolError(f"{path} is a folder. Use list_files.") from None
    except FileNotFoundError:
        if why := desk.site.why_left_out(place.relative):
            raise ToolError(
                f"{path} was left out of this run ({why}). The user can give it with inputs=."
            ) from None
        raise ToolError(f"There is no file {path}. Use list_files or search.") from None


def _image(file: BinaryIO, media_type: str, size: int) -> Image:
    if size > MAX_IMAGE:
        raise ToolError(f"The image has {size:,} bytes. It may have at most {MAX_IMAGE:,}.")
    return Image(media_type=media_type, base64=base64.b64encode(file.read()).decode())


def _cells(file: BinaryIO, start: int, end: int) -> str:
    data = file.read()
    if notebook := Notebook.parse(data.decode(errors="replace")):
        data = notebook.text().encode(errors="replace")
    return _lines(io.BytesIO(data), start, end)


def _lines(file: BinaryIO, start: int, end: int) -> str:
    shown: list[str] = []
    size = number = 0
    with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
        while line := text.readline(MAX_LINE):
            number += 1
            if "\0" in line:
                raise ToolError("This is a binary file, or text in another encoding than UTF-8.")
            if number < start:
                continue
            if 0 < end < number:
                break
            if shown and size + len(line) > MAX_OUTPUT - 100:
                return f"{''.join(shown)}[There is more. Read on with start={number}.]"
            shown.append(line)
            size += len(line)
    if not shown and number:
        raise ToolError(f"No lines from {start} to {end or 'the end'}: the file has {number}.")
    return "".join(shown) or "[The file is empty.]"


@tool()
async def list_files(caller: Caller, path: str = ".") -> str:
    """List the files under a folder."""
    desk = caller.desk
    worktree, place = await desk.worktree(), await desk.place(path)
    if place.root != os.path.realpath(worktree.path):
        return outline(sorted(entry.name for entry in place.path.iterdir()), 1000)
    inputs = (given.path for given in desk.site.options.inputs)
    files = sorted({*await in_thread(worktree.files), *inputs, *_still_there(desk, place.root)})
    prefix = f"{place.relative}/" if place.parts else ""
    found = [file for file in files if f"{file}/".startswith(prefix)]
    return outline(found, 300, len(place.parts)) or f"There are no files under {path}."


def _still_there(desk: Desk, root: str) -> list[str]:
    return [path for path in desk.written if os.path.lexists(f"{root}/{path}")]


def outline(files: Sequence[str], limit: int, depth: int = 0) -> str:
    """At most `limit` lines: every file, or else folders as deep as fit, with their sizes."""
    if len(files) <= limit:
        return "\n".join(files)
    lines: list[str] = []
    for level in range(depth + 1, depth + 5):
        groups = Counter(_group(file, level) for file in files)
        if lines and len(groups) > limit:
            break
        lines = [f"{name} ({n} files)" if name[-1] == "/" else name for name, n in groups.items()]
    more = [f"[and {len(lines) - limit} more]"] if len(lines) > limit else []
    return "\n".join(lines[:limit] + more)


def _group(file: str, level: int) -> str:
    parts = file.split("/", level)
    return file if len(parts) <= level else "/".join(parts[:level]) + "/"


@tool()
async def search(caller: Caller, pattern: str, path: str = ".") -> str:
    """Find the lines that match a regular expression."""
    worktree, place = await caller.desk.worktree(), await caller.desk.place(path)
    if place.root != os.path.realpath(worktree.path):
        raise ToolError(f"search covers only the project. Read {path} with read_file.")
    found = await in_thread(worktree.search, pattern, place.relative) or ["No matches."]
    if caller.desk.site.options.inputs:
        found.append("[Inputs are not searched. Use read_file or a command on them.]")
    return "\n".join(found)
