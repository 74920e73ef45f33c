"""Tools that change files."""

import os
import re
import shutil
import stat

from squadlab.errors import ToolError
from squadlab.tools.desk import Desk
from squadlab.tools.place import Place
from squadlab.tools.reading import open_existing
from squadlab.tools.tool import Caller, tool

MAX_EDITED = 20_000_000
BOM = "\ufeff"
_NEWLINE = re.compile(r"\r\n|\n|\r")


@tool()
async def write_file(caller: Caller, path: str, content: str) -> str:
    """Create a file, or replace all of one."""
    place = await _target(caller.desk, path)
    if place.path.is_file():
        before = _read(caller.desk, place, path)
        content = BOM * before.startswith(BOM) + _in_the_style_of(before, content.lstrip(BOM))
        if content == before:
            raise ToolError(f"Nothing changed: {path} already holds exactly this.")
    _write(caller.desk, place, content)
    return f"Wrote {path}."


@tool()
async def edit_file(caller: Caller, path: str, old: str, new: str, every: bool = False) -> str:
    """Replace the text `old`, which must occur once unless `every` is set, with `new`."""
    place = await _target(caller.desk, path)
    before = _read(caller.desk, place, path)
    if not old or old == new:
        raise ToolError("old must be some text of the file, and new must differ from it.")
    if not new.isascii() and re.search("[\udc80-\udcff]", before):
        raise ToolError(f"{path} is not UTF-8, so only ASCII text can be put into it.")
    pattern = r"(?>\r\n|\n|\r)".join(map(re.escape, _NEWLINE.split(old)))
    pattern = rf"(?!(?<=\r)\n){pattern}"  # Never start between the halves of a CRLF.
    count = len(re.findall(f"(?={pattern})", before))
    if count == 0:
        raise ToolError(f"old does not occur in {path}. Read the file and copy the text exactly.")
    if count > 1 and not every:
        raise ToolError(f"old occurs {count} times in {path}. Include more lines, or set every.")

    def replacement(match: re.Match[str]) -> str:
        near = _NEWLINE.search(before, match.start())
        return _in_the_style_of(near[0] if near else before, new)

    _write(caller.desk, place, re.sub(pattern, replacement, before))
    return f"Edited {path}."


@tool()
async def create_folder(caller: Caller, path: str) -> str:
    """Create a folder. It is kept only if it gets a file."""
    place = await _target(caller.desk, path)
    with place.pinned(create=True) as (name, folder):
        if not place.path.is_dir():
            os.mkdir(name, dir_fd=folder)
    return f"Created {path}."


@tool(needs_approval=True)
async def move_file(caller: Caller, path: str, to: str) -> str:
    """Move or rename a file or folder."""
    source = await _target(caller.desk, path, follow=False)
    target = await _target(caller.desk, to, follow=False)
    if os.path.lexists(target.path):
        raise ToolError(f"{to} already exists.")
    with source.pinned() as (old, old_folder), target.pinned(create=True) as (new, new_folder):
        os.rename(old, new, src_dir_fd=old_folder, dst_dir_fd=new_folder)
    caller.desk.note_written(target)
    return f"Moved {path} to {to}."


@tool(needs_approval=True)
async def delete_file(caller: Caller, path: str) -> str:
    """Delete a file or folder."""
    place = await _target(caller.desk, path, follow=False)
    with place.pinned() as (name, folder):
        if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            shutil.rmtree(name, dir_fd=folder)
        else:
            os.unlink(name, dir_fd=folder)
    caller.desk.note_written(place)
    return f"Deleted {path}."


async def _target(desk: Desk, path: str, follow: bool = True) -> Place:
    spelled = os.path.normpath(path)
    for given in desk.site.options.inputs:
        replaces_it = not follow and given.path.startswith(f"{spelled}/")
        if replaces_it or f"{spelled}/".startswith(f"{given.path}/"):
            raise ToolError(f"{given.path} is an input, which is read-only.")
    place = await desk.place(path, write=True, follow=follow)
    if not place.parts and place.path.is_dir():
        raise ToolError("Name a file or folder inside the project, not the project itself.")
    if (why := desk.site.left_out.get(place.relative)) and not os.path.lexists(place.path):
        raise ToolError(f"The user has a {path} that was left out of this run ({why}): leave it.")
    return place


def _read(desk: Desk, place: Place, path: str) -> str:
    with open_existing(desk, place, path) as file:
        data = file.read(MAX_EDITED + 1)
    if len(data) > MAX_EDITED:
        raise ToolError(f"{path} is over the limit of {MAX_EDITED:,} bytes for editing.")
    return data.decode(errors="surrogateescape")


def _write(desk: Desk, place: Place, text: str) -> None:
    data = text.encode(errors="surrogateescape")
    with place.open(write=True) as file:
        file.write(data)
    desk.note_written(place)


def _in_the_style_of(model: str, text: str) -> str:
    """`text` with the line ending that `model` uses first."""
    ending = _NEWLINE.search(model)
    return re.sub(r"\r?\n", ending[0], text) if ending else text
