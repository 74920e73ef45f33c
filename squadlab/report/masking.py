"""What a shared file must not give away: keys, and where things are on this machine."""

import os
import re
from pathlib import Path

from markupsafe import escape

from squadlab.home import home

MASK = "[masked]"

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$")
_SECRET = re.compile(
    r"\b(?:sk-[\w-]{20,}|AIza[\w-]{30,}|(?:gh[pousr]|github_pat|hf)_\w{30,}|AKIA[A-Z0-9]{16}"
    r"|xox[abprs]-[\w-]{20,}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})"
)
_URL_PASSWORD = re.compile(r'(://[^\s/:@<>"]{0,100}:)[^\s/@<>"]{1,200}(?=@)')
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----.{0,20000}?-----END", re.DOTALL)


def masked(html: str, project: str | None) -> str:
    """No pattern can match a quote or an angle bracket, so the markup stays whole."""
    for name, value in os.environ.items():
        if len(value) >= 16 and _SECRET_NAME.search(name):
            html = html.replace(escape(value), MASK)
    html = _SECRET.sub(MASK, html)
    html = _URL_PASSWORD.sub(rf"\1{MASK}", html)
    html = _PRIVATE_KEY.sub(lambda key: re.sub(r"[A-Za-z0-9+/]{20,}=*", MASK, key[0]), html)
    places = {Path.home(): "~", home(): "$SQUADLAB_HOME"}
    if project:
        places[Path(project)] = Path(project).name
    for place in sorted(places, key=lambda path: -len(str(path))):
        if place.name:
            html = _shortened(html, str(escape(place)), str(escape(places[place])))
    return html


def _shortened(html: str, path: str, name: str) -> str:
    whole = re.escape(path)
    return re.sub(rf"{whole}(?<![\w<.-]{whole})(?![\w-])", lambda _: name, html)
