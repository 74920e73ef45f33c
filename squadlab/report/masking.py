"""What a shared file must not give away: keys, and where things are on this machine."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from markupsafe import escape

from squadlab.home import home
from squadlab.values.masking import secret_values, without_tokens

MASK = "[masked]"

_CREDENTIAL = r"(?:password|passwd|secret|token|(?:api|access|secret|private)[_-]?key)"
_QUOTE = r"(?:[\"']|\\\"|&#3[49];|&quot;)"
_LABELLED = re.compile(
    rf"(?i)({_CREDENTIAL}{_QUOTE}? ?[:=] ?{_QUOTE}?|Bearer |hooks\.slack\.com/services/)"
    r"(?=[\w+/.~-]{0,200}\d)[\w+/.~-]{12,}+=*(?![(\[])"
)
"""A long value with a digit in it, after a name that says what it is. Not a call or a lookup."""
_URL_PASSWORD = re.compile(r'(://[^\s/:@<>"]{0,100}:)[^\s/@<>"]{1,200}(?=@)')
_PICTURE = re.compile(r'( src="data:image/[\w+]+;base64,[\w+/=]*")')


def without_secrets(text: str, known: Collection[str] = ()) -> str:
    """No pattern can match a quote or an angle bracket, so markup stays whole."""
    return _without(text, _secrets(known))


def _secrets(known: Collection[str] = ()) -> list[str]:
    return sorted({*known, *secret_values(os.environ.items())}, key=len, reverse=True)


def _without(text: str, values: list[str]) -> str:
    pieces = _PICTURE.split(text)  # An image's base64 can look like any key.
    pieces[::2] = [_hidden(piece, values) for piece in pieces[::2]]
    return "".join(pieces)


def _hidden(text: str, values: list[str]) -> str:
    for value in values:
        text = text.replace(escape(value), MASK).replace(value, MASK)
    text = without_tokens(text, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}", _LABELLED.sub(rf"\1{MASK}", text))


def by_name(name: str, value: str) -> str:
    return MASK if re.search(rf"(?i){_CREDENTIAL}$", name) else value


def masked(html: str, project: str | None) -> str:
    return masker(project)(html)


def masker(project: str | None) -> Callable[[str], str]:
    """`masked` for many texts, with one look at the environment."""
    secrets = _secrets()
    places = {Path.home(): "~", home(): "$SQUADLAB_HOME"}
    if project:
        places[Path(project)] = Path(project).name
    longest_first = sorted(places, key=lambda path: -len(str(path)))
    names = {str(escape(path)): str(escape(places[path])) for path in longest_first if path.name}

    def mask(html: str) -> str:
        html = _without(html, secrets)
        for path, name in names.items():
            html = _shortened(html, path, name) if path in html else html
        return html

    return mask


def _shortened(html: str, path: str, name: str) -> str:
    whole = re.escape(path)
    return re.sub(rf"{whole}(?<![\w<.-]{whole})(?![\w-])", lambda _: name, html)
