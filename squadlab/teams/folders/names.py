"""Folder names for agents, safe on every file system."""

import hashlib
import re
import unicodedata

_PLAIN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9]+([ _-][a-z0-9]+)*")


def folder_name(name: str) -> str:
    """Squad's own spelling for a plain name, `kade-vox`. Case twins share it."""
    if name.isascii() and len(name) <= 80 and _PLAIN.fullmatch(name.lower()):
        return name.lower().replace(" ", "-")
    return unique_folder_name(name)


def unique_folder_name(name: str) -> str:
    """A spelling that no other name has."""
    composed = unicodedata.normalize("NFC", name)
    readable = "-".join(re.findall(r"[a-z0-9]+", composed.lower()))[:40].rstrip("-")
    digest = hashlib.sha256(composed.encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{readable or 'agent'}--{digest}"


def loosely(name: str) -> str:
    """What `Dr. José`, `dr-jose` and `DrJose` have in common."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold()) or name
