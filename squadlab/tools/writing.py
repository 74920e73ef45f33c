"""Tools that change files."""

import os
import re
import shutil
import stat

from squadlab.errors import ToolError
from squadlab.tools.desk import Desk
from squadlab.tools.hidden import with_keys_back
from squadlab.tools.place import Place
from squadlab.tools.reading import open_existing
from squadlab.tools.tool import Caller, tool
from squadlab.values.masking import HIDDEN
from squadlab.workspace.notebooks import Notebook, is_notebook, without_outputs

MAX_EDITED = 20_000_000
BOM = "\ufeff"
_NEWLINE = re.compile(r"\r\n|\n|\r")


@tool()
async def write_file(caller: Caller, path: str, content: str) -> str:
    """Create a file, or replace all of one."""
    desk = caller.desk
    place = await _target(desk, path)
    exists = place.path.is_file()
    before = _read(desk, place, path) if exists else ""
    by_cell = is_notebook(path) and not content.lstrip(BOM).lstrip().startswith("{")
    if by_cell and (notebook := Notebook.parse(before) or Notebook.parse("")):
        cells = notebook.text()
        content = notebook.with_text(with_keys_back(cells, desk.site.mask(cells), content))
    elif exists:
        content = BOM * before.startswith(BOM) + _in_the_style_of(before, content.lstrip(BOM))
        content = with_keys_back(before, desk.site.mask(before), content)
    if exists and content == before:
        raise ToolError(f"Nothing changed: {path} already holds exactly this.")
    _write(desk, place, content)
    return f"Wrote {path}.{_mask_warning(before, content)}"


@tool()
async def edit_file(caller: Caller, path: str, old: str, new: str, every: bool = False) -> str:
    """Replace the text `old`, which must occur once unless `every` is set, with `new`."""
    desk = caller.desk
    place = await _target(desk, path)
    stored = _read(desk, place, path)
    notebook = Notebook.parse(stored) if is_notebook(path) else None
    before = notebook.text(outputs=False) if notebook else stored
    if notebook:
        old, new = without_outputs(old), without_outputs(new)
    seen = desk.site.mask(before) if HIDDEN in old + new else before
    after = with_keys_back(before, seen, _replaced(seen, path, old, new, every))
    _write(desk, place, notebook.with_text(after) if notebook else after)
    return f"Edited {path}.{_mask_warning(before, after)}"


def _mask_warning(before: str, after: str) -> str:
    if after.count(HIDDEN) <= before.count(HIDDEN):
        return ""
    return f" It holds a mask, {HIDDEN}, and not the value. To keep a value, use move_file."


def _replaced(before: str, path: str, old: str, new: str, every: bool) -> str:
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
    first = ahead = _NEWLINE.search(before)

    def replacement(match: re.Match[str]) -> str:
        nonlocal ahead
        if ahead and ahead.start() < match.start():  # A long line is searched once, not per match.
            ahead = _NEWLINE.search(before, match.start())
        ending = ahead or first
        return _in_the_style_of(ending[0], new) if ending else new

    return re.sub(pattern, replacement, before)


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
