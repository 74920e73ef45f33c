"""What counts as a key, and text without any."""

import json
import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote

HIDDEN = "[key hidden]"

_SECRET_NAME = re.compile(r"(?i)(KEY|TOKEN|SECRET|PASS(WORD|WD)?|KEY_BASE|_PAT|_auth)$")
_TOKEN = re.compile(
    r"\b(?:(?:sk|glpat|pypi|xox[abprs])-(?![a-z_-]{1,80}+(?:\d\d?)?(?![\w-]))[\w-]{20,}"
    r"|AIza[\w-]{30,}|AKIA[A-Z0-9]{16}|[sr]k_(?:live|test)_\w{16,}"
    r"|(?:gh[pousr]|github_pat)_\w{30,}|(?:hf|gsk|npm)_[A-Za-z0-9]{30,}"
    r"|eyJ[\w-]{10,400}+\.[\w-]{10,10000}+\.[\w-]{10,})"
)
"""Lower-case words after a prefix are a name, such as scikit-learn's sk-toggleable__label-arrow."""
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----(?:[^-]++|-(?!----))*+-{5,6}END")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{20,}=*")
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_NO_KEY = re.compile(r"(?i)^([/~$<]|\./|[\d.]+$|https?://)|your|example|change.?me|placeholder")


def masked(text: str, known: Collection[str] = (), mask: str = HIDDEN) -> str:
    """`text` without the known values, vendors' tokens and private keys."""
    return without_tokens(without_values(text, known, mask), mask)


def without_values(text: str, known: Collection[str], mask: str = HIDDEN) -> str:
    for value in sorted(known, key=len, reverse=True):
        text = text.replace(value, mask)
    return text


def without_tokens(text: str, mask: str = HIDDEN) -> str:
    return _PRIVATE_KEY.sub(lambda key: _KEY_LINE.sub(mask, key[0]), _TOKEN.sub(mask, text))


def secret_values(settings: Iterable[tuple[str, str]]) -> set[str]:
    """The keys among named values, each also as JSON spells it."""
    found = set()
    for name, value in settings:
        if _SECRET_NAME.search(name):
            found.update(value.splitlines())
        for password in _URL_PASSWORD.findall(value):
            found.update((password, unquote(password)))
    keys = {value for value in map(str.strip, found) if _could_be_a_key(value)}
    return keys | {json.dumps(key, ensure_ascii=False)[1:-1] for key in keys}


def _could_be_a_key(value: str) -> bool:
    """To mask a word such as `postgres` would garble ordinary text."""
    shortest = 16 if re.fullmatch(r"[A-Za-z_. -]*", value) else 8
    usable = value.isprintable() and not value.startswith("-----")
    return usable and len(value) >= shortest and not _NO_KEY.search(value)
