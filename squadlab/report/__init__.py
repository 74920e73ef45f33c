"""A run as HTML that needs no kernel, no script and no network. Jinja loads on first use."""

import os
from collections.abc import Sequence
from pathlib import Path

from squadlab.errors import JournalError, RunError
from squadlab.files import reporting
from squadlab.journal.log import Journal
from squadlab.report.masking import masked, without_secrets
from squadlab.report.viewpoint import Viewpoint

__all__ = ["delivered", "fragment", "framed", "inset", "journal_if_stored", "page"]


def page(
    journal: Journal, *, transcripts: bool = True, diffs: bool = True, remarks: Sequence[str] = ()
) -> str:
    """One self-contained HTML file. `remarks` join its cautions."""
    viewpoint = Viewpoint("page", transcripts, diffs, documents=True, remarks=tuple(remarks))
    return framed(f"squadlab run {journal.state.id}", _body(journal, viewpoint))


def fragment(journal: Journal) -> str:
    """The same view for a notebook's output. Its styles touch nothing outside it."""
    from squadlab.report.markup import stylesheet, template

    return template("fragment").render(css=stylesheet(), body=_body(journal, Viewpoint("output")))


def inset(journal: Journal, *, transcripts: bool, diffs: bool) -> str:
    """The same view as a part of another page."""
    return _body(journal, Viewpoint("output", transcripts, diffs, documents=True))


def framed(title: str, body: str, css: str = "") -> str:
    from importlib.metadata import version

    from squadlab.report.markup import page_stylesheet, template

    styles = page_stylesheet() + css
    return template("page").render(
        title=without_secrets(title), css=styles, body=body, version=version("squadlab")
    )


def delivered(html: str, path: str | os.PathLike[str] | None) -> str | Path:
    """What every `to_html` returns: the page, or the path that it has been written to."""
    if path is None:
        return html
    file = Path(path).expanduser()
    with reporting(f"write the report {file}"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(html.encode(errors="replace"))
    return file


def journal_if_stored(run_id: str) -> Journal | None:
    try:
        return Journal.open(run_id)
    except (RunError, JournalError):
        return None


def _body(journal: Journal, viewpoint: Viewpoint) -> str:
    from squadlab.report.markup import assemble
    from squadlab.report.scene import parts

    with journal.lock:
        found = list(parts(journal, viewpoint))
    return masked(assemble(found), journal.state.options.project)
