"""Which files stay out of commits, and why."""

import fnmatch
import os
import re
import stat
from pathlib import Path

MAX_FILE_BYTES = 50 * 1024 * 1024

IGNORED = "ignored"
SECRET = "secret"
OWN_DATA = "squadlab's data"
TOO_LARGE = "over 50 MB"
UNREADABLE = "unreadable"
BAD_NAME = "name is not UTF-8"
HOLDS_A_KEY = "holds one of the user's keys"
NO_FILE = "no file"

ALWAYS_IGNORED = (
    *("__pycache__", "*.pyc", "*.egg-info", ".venv", ".tox", ".nox", "node_modules"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage"),
    *(".ipynb_checkpoints", ".~*", ".DS_Store", ".squadlab", ".squadlab-*/"),
)
"""Patterns in the format of .gitignore. As there, a tracked file is not affected."""

_ALWAYS_IGNORED = re.compile("|".join(fnmatch.translate(p.rstrip("/")) for p in ALWAYS_IGNORED))

_SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", "_netrc", ".pypirc", ".pgpass", ".htpasswd"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_*_sk"),
    *("*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("credentials", ".git-credentials", "client_secret*.json", "kaggle.json", "kubeconfig"),
    *("*.tfstate", "*.tfstate.backup"),
)
_SECRET_NAME = re.compile(
    "|".join(map(fnmatch.translate, _SECRET_NAMES))
    + r"|\.?(secrets?|credentials)\.(json|ya?ml|toml|ini|txt)\Z"
)
_SAMPLE = re.compile(r"(^|[._-])(example|sample|template|dist)([._-]|$)")
_SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube"})
_SECRET_CONTENT = {
    ".pem": re.compile(rb"PRIVATE KEY-----"),
    ".json": re.compile(rb'"private_key":\s*"-----BEGIN'),
    ".npmrc": re.compile(rb"(_authToken|_auth|_password)\s*=\s*[^\s$]"),
}
_UNDECODED = re.compile("[\ud800-\udfff]")


def reason_in_name(path: str) -> str | None:
    *folders, name = path.lower().split("/")
    if ".squadlab" in folders:
        return OWN_DATA
    if _SECRET_FOLDERS.intersection(folders):
        return SECRET
    if _SECRET_NAME.match(name) and not _SAMPLE.search(name):
        return SECRET
    return BAD_NAME if _UNDECODED.search(path) else None


def is_always_ignored(path: str) -> bool:
    return any(map(_ALWAYS_IGNORED.match, path.split("/")))


def reason_on_disk(file: Path) -> str | None:
    try:
        found = file.lstat()
        if stat.S_ISLNK(found.st_mode):
            return None
        if not stat.S_ISREG(found.st_mode):
            return NO_FILE
        if found.st_size > MAX_FILE_BYTES:
            return TOO_LARGE
        if not os.access(file, os.R_OK):
            return UNREADABLE
        return SECRET if _holds_a_key(file) else None
    except (FileNotFoundError, NotADirectoryError):
        return NO_FILE
    except OSError:
        return UNREADABLE


def _holds_a_key(file: Path) -> bool:
    marker = _SECRET_CONTENT.get(file.suffix.lower() or file.name)
    if marker is None:
        return False
    with file.open("rb") as content:
        return bool(marker.search(content.read(32_768)))
