"""A run as HTML that needs no kernel, no script and no network."""

from importlib.metadata import version

from squadlab.journal.log import Journal
from squadlab.report.markup import assemble, stylesheet, template
from squadlab.report.masking import masked
from squadlab.report.scene import parts
from squadlab.report.viewpoint import Viewpoint

__all__ = ["fragment", "page"]


def page(journal: Journal, *, transcripts: bool = True, diffs: bool = True) -> str:
    """One self-contained HTML file."""
    body = _body(journal, Viewpoint("page", transcripts=transcripts, diffs=diffs))
    return template("page").render(
        run=journal.state.id, css=stylesheet(), body=body, version=version("squadlab")
    )


def fragment(journal: Journal) -> str:
    """The same view for a notebook's output. Its styles touch nothing outside it."""
    return template("fragment").render(css=stylesheet(), body=_body(journal, Viewpoint("output")))


def _body(journal: Journal, viewpoint: Viewpoint) -> str:
    with journal.lock:
        found = list(parts(journal, viewpoint))
    return masked(assemble(found), journal.state.options.project)
