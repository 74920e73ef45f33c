"""An executed notebook's cells, as HTML that runs nothing and fetches nothing."""

import base64
import binascii
import itertools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import nh3
from markupsafe import Markup

from squadlab.report import pictures, words
from squadlab.report.markup import markdown

MAX_TEXT = 50_000
INJECTED, PARAMETERS = "injected-parameters", "The parameters"
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f]")
_OVERWRITTEN = re.compile(r"(?m)^[^\n]*\r(?=[^\n])")
_DRAWING = re.compile(r"<svg(\s(?:(?!<svg).)*?)</svg>", re.DOTALL)
_SOURCELESS = re.compile(r'<img(?: (?!src=)[\w-]+="[^"]*")*>')
_RUN = re.compile(r"<Run ([\w-]+): ")
_HIGHLIGHTED = '<div class="highlight">'
"""How IPython's `Code` begins."""
_STYLES = {"color", "background-color", "font-weight", "font-style", "text-align"}

Bundle = Mapping[str, Any]


class Output(NamedTuple):
    kind: str
    """One of: text, warning, error, prose, html, picture and run."""
    content: str


class Cell(NamedTuple):
    name: str | None
    """`None` if it did not run."""
    code: str | None
    outputs: list[Output]
    failed: bool = False


def plain(text: str) -> str:
    """As a terminal would leave it: without colours, and with a progress bar's last state."""
    return _OVERWRITTEN.sub("", _ESCAPES.sub("", text.replace("\r\n", "\n")))


def named(notebook: Any) -> Iterator[tuple[Any, str]]:
    """Each cell, and what to call it: by its place in the notebook as the user wrote it."""
    places = itertools.count(1)
    for cell in notebook.cells:
        injected = INJECTED in cell.metadata.get("tags", ())
        yield cell, PARAMETERS if injected else f"Cell {next(places)}"


class Cells:
    def __init__(self, notebook: Any, code: bool, run_view: Callable[[str], str | None]) -> None:
        """`run_view` lays a run out afresh, since a saved one has its transcripts and diffs."""
        self._notebook, self._code, self._run_view = notebook, code, run_view
        self._widgets = notebook.metadata.get("widgets", {}).get(WIDGET_STATE, {}).get("state", {})

    def __iter__(self) -> Iterator[Cell]:
        for cell, name in named(self._notebook):
            if name == PARAMETERS and not cell.get("outputs"):
                continue  # The page lists the parameters, and masks those that are secret.
            if cell.cell_type == "markdown":
                yield Cell(None, None, [Output("prose", _prose(cell))])
            elif cell.cell_type == "code" and cell.source.strip():
                outputs = [shown for one in _joined(cell.outputs) for shown in self._output(one)]
                failed = cell.metadata.get("papermill", {}).get("exception", False)
                if outputs or self._code:
                    source = cell.source if self._code else None
                    yield Cell(name if cell.execution_count else None, source, outputs, failed)

    def _output(self, output: Bundle, depth: int = 0) -> Iterator[Output]:
        if output["output_type"] == "stream":
            yield _text("warning" if output["name"] == "stderr" else "text", output["text"])
        elif output["output_type"] == "error":
            lines = output["traceback"] if self._code else ()
            yield _text("error", "\n".join(lines) or f"{output['ename']}: {output['evalue']}")
        else:
            yield from self._display(output["data"], depth)

    def _display(self, data: Bundle, depth: int) -> Iterator[Output]:
        text = data.get("text/plain", "")
        if (run := _RUN.match(text)) and "text/html" in data:
            view = self._run_view(run[1])
            yield Output("run", Markup(view)) if view else _text("text", text)
        elif picture := _picture(data):
            yield Output("picture", picture)
        elif "text/html" in data and (html := _cleaned(data["text/html"])).strip():
            if self._code or _HIGHLIGHTED not in data["text/html"]:
                yield Output("html", html)
        elif "text/markdown" in data:
            yield Output("prose", markdown(data["text/markdown"]))
        elif WIDGET_VIEW in data and data[WIDGET_VIEW]["model_id"] in self._widgets:
            yield from self._widget(data[WIDGET_VIEW]["model_id"], text, depth)
        elif "application/json" in data:
            yield _text("text", json.dumps(data["application/json"], indent=1, ensure_ascii=False))
        elif text:
            yield _text("text", text)

    def _widget(self, name: str, text: str, depth: int) -> Iterator[Output]:
        """Its last state: what it holds, or its label and value."""
        model = self._widgets.get(name.removeprefix("IPY_MODEL_"), {})
        state = model.get("state", {}) if depth < 10 else {}
        for child in state.get("children", ()):
            yield from self._widget(child, "", depth + 1)
        for output in state.get("outputs", ()):
            yield from self._output(output, depth + 1)
        labels, index = state.get("_options_labels", ()), state.get("index")
        value = labels[index] if labels and isinstance(index, int) else state.get("value")
        if model.get("model_name") in ("HTMLModel", "HTMLMathModel"):
            yield Output("html", _cleaned(str(value or "")))
        elif value is not None and model.get("model_name") != "PasswordModel":
            label = state.get("description", "").rstrip(": ")
            yield _text("text", f"{label}: {value}" if label else str(value))
        elif text and not {"children", "outputs"} & state.keys():
            yield _text("text", text)


def _joined(outputs: list[Bundle]) -> list[Bundle]:
    """A stream arrives in pieces, which may cut a line or a key in two."""
    joined: list[Bundle] = []
    for output in outputs:
        if joined and "name" in output and joined[-1].get("name") == output["name"]:
            joined[-1] = {**output, "text": joined[-1]["text"] + output["text"]}
        else:
            joined.append(output)
    return joined


def _text(kind: str, text: str) -> Output:
    return Output(kind, words.clipped(plain(text).rstrip(), MAX_TEXT))


def _prose(cell: Any) -> Markup:
    attached = cell.get("attachments", {})
    return markdown(
        cell.source, lambda address: _picture(attached.get(address.removeprefix("attachment:"), {}))
    )


def _picture(data: Bundle) -> str | None:
    for kind in filter(data.__contains__, pictures.TYPES.values()):
        try:
            text = data[kind]
            return pictures.data_url(
                kind, text.encode() if "svg" in kind else base64.b64decode(text)
            )
        except binascii.Error:
            continue
    return None


def _cleaned(html: str) -> Markup:
    attributes = {tag: set(names) for tag, names in nh3.ALLOWED_ATTRIBUTES.items()}
    attributes |= {"*": {"class", "style"}, "details": {"open"}}
    cleaned = nh3.clean(
        _DRAWING.sub(_as_picture, html),
        tags=nh3.ALLOWED_TAGS | {"section", "tfoot"},
        attributes=attributes,
        attribute_filter=_attribute,
        url_schemes={"http", "https", "mailto", "data"},
        filter_style_properties=_STYLES,
    )
    return Markup(_SOURCELESS.sub("[image: not shown]", cleaned))


def _as_picture(drawing: re.Match[str]) -> str:
    namespace = "" if "xmlns=" in drawing[0] else ' xmlns="http://www.w3.org/2000/svg"'
    font = "<style>svg { font-family: sans-serif }</style>"
    svg = f"<svg{namespace}{drawing[1]}{font}</svg>"
    address = pictures.data_url(pictures.TYPES[".svg"], svg.encode())
    return f'<img class="sl-picture" alt="A drawing from the notebook" src="{address}">'


def _attribute(tag: str, name: str, value: str) -> str | None:
    if name == "class":  # Only squadlab's own views, such as a study's, find their styles here.
        return " ".join(word for word in value.split() if word.startswith("sl-")) or None
    if name == "src":
        return value if value.startswith("data:image/") else None
    if name == "href":
        return value if re.match(r"https?:|mailto:", value) else None
    return value
