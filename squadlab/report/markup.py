"""Parts, and how they become HTML. Everything that is not a template's own text is escaped."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from squadlab.home import shipped
from squadlab.journal.outcome import dollars
from squadlab.report import words
from squadlab.report.diffs import file_diffs

ROOT = "run"
SLOT = "data-slot>"
STYLESHEETS = ("theme", "overview", "timeline", "review")


class Part(NamedTuple):
    """A piece of the view that can change alone. Its children go into its `data-slot` element."""

    key: str
    parent: str | None
    macro: str
    """`template.macro`."""
    arguments: dict[str, Any]
    """Values that never change, so that they can be compared and rendered outside the lock."""

    def html(self) -> str:
        return str(_macro(self.macro)(**self.arguments)).strip()


def section(macro: str, **arguments: Any) -> Part:
    """A part that the view has exactly one of."""
    return Part(macro.partition(".")[2], ROOT, macro, arguments)


def assemble(parts: Iterable[Part]) -> str:
    """Hidden parts are left out, because an untrusted notebook would show them."""
    children: defaultdict[str | None, list[Part]] = defaultdict(list)
    for part in parts:
        children[part.parent].append(part)

    def inside(key: str | None) -> str:
        return "".join(
            html.replace(SLOT, SLOT + inside(part.key), 1)
            for part in children.get(key, ())
            if not (html := part.html()).partition(">")[0].endswith(" hidden")
        )

    return inside(None)


@functools.cache
def stylesheet() -> str:
    return "".join(_compact(shipped("widgets") / f"{name}.css") for name in STYLESHEETS)


@functools.cache
def page_stylesheet() -> str:
    """With the rules for what only a page shows: documents and a notebook's cells."""
    return stylesheet() + _compact(Path(__file__).with_name("templates") / "pages.css")


def _compact(css: Path) -> str:
    return re.sub(r"\n\s*", "", css.read_text(encoding="utf-8"))


def template(name: str, package: str = "squadlab.report") -> jinja2.Template:
    """Another package's templates can use the report's macros and filters."""
    return _environment(package).get_template(f"{name}.html")


@functools.cache
def _macro(name: str) -> Callable[..., Any]:
    file, _, macro = name.partition(".")
    found: Callable[..., Any] = getattr(template(file).module, macro)
    return found


@functools.cache
def _environment(package: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(name) for name in (package, "squadlab.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Callable[..., Any]] = {
        "markdown": markdown,
        "file_diffs": file_diffs,
        "dollars": dollars,
        "duration": words.duration,
        "counted": words.counted,
        "clipped": words.clipped,
        "line": words.line,
        "spelled_out": words.spelled_out,
        "commas": "{:,}".format,
    }
    environment.filters.update(filters)
    return environment


def markdown(text: str, picture: Callable[[str], str | None] = lambda _: None) -> Markup:
    """Without raw HTML. An image is shown if `picture` has its content, and is never fetched."""
    parser = MarkdownIt("js-default")
    tokens = parser.parse(text)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
        if token.type == "heading_open":
            token.attrSet("class", "jp-toc-ignore")
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
            elif child.type == "image" and (content := picture(str(child.attrs["src"]))):
                child.attrs["src"] = content
            elif child.type == "image":
                child.type, child.content = "text", f"[image: {child.content or 'not shown'}]"
    return Markup(parser.renderer.render(tokens, parser.options, {}))
