"""A web page as text: what a reader sees, with its links."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

_UNSEEN = {"script", "style", "template", "svg", "noscript"}
_BLOCKS = {
    *("p", "div", "br", "hr", "tr", "table", "ul", "ol", "dt", "dd", "pre", "blockquote", "title"),
    *("section", "article", "header", "footer", "nav", "main", "aside", "figure"),
}
_OPENINGS = {"li": "\n- ", "td": " | ", "th": " | "} | {
    f"h{level}": f"\n\n{'#' * level} " for level in range(1, 7)
}


class _Reader(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._url, self._link, self._unseen, self._verbatim = url, "", 0, False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen += tag in _UNSEEN
        self._verbatim |= tag == "pre"
        self.parts.append(_OPENINGS.get(tag, "\n" * (tag in _BLOCKS)))
        if tag == "a" and not (target := dict(attrs).get("href") or "#").startswith("#"):
            with suppress(ValueError):
                self._link = urljoin(self._url, target)

    def handle_endtag(self, tag: str) -> None:
        self._unseen -= bool(self._unseen and tag in _UNSEEN)
        self._verbatim &= tag != "pre"
        if tag == "a":
            if self._link.startswith("http") and not self._unseen:
                self.parts.append(f" <{self._link}>")
            self._link = ""
        elif tag in _BLOCKS or re.fullmatch(r"h\d", tag):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(data if self._verbatim else re.sub(r"\s+", " ", data))


def page_text(html: str, url: str) -> str:
    reader = _Reader(url)
    with suppress(AssertionError):  # How the parser gives up on a broken declaration.
        reader.feed(html)
        reader.close()
    lines = "\n".join(line.rstrip() for line in "".join(reader.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", lines).strip()
