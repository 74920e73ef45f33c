"""The environment variables that a command gets. Nothing passes unless it is listed here."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from squadlab.workspace.sandbox.toolchains import toolchain_homes

_HARMLESS = re.compile(
    r"LANG|LANGUAGE|LC_[A-Z]+|TZ|USER|LOGNAME|CC|CXX|(C|CXX|CPP|LD)FLAGS|PKG_CONFIG_PATH"
    r"|LD_LIBRARY_PATH|SDKROOT|DEVELOPER_DIR|(PY|RB|NOD)ENV_(ROOT|VERSION)|RUSTUP_TOOLCHAIN"
    r"|(OMP|MKL|OPENBLAS)_NUM_THREADS|OPENBLAS_CORETYPE"
)
_CERTIFICATES = re.compile(
    r"(NIX_)?SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|PIP_CERT"
    r"|GIT_SSL_CAINFO|CARGO_HTTP_CAINFO|(?i:NPM_CONFIG_CAFILE)"
)
_PROXIES = re.compile(r"(?i)(HTTPS?|ALL|NO)_PROXY")
_INDEXES = re.compile(
    r"(PIP|UV)_((EXTRA_)?INDEX\w*|DEFAULT_INDEX|NO_INDEX|FIND_LINKS|CONSTRAINT|TRUSTED_HOST"
    r"|INSECURE_HOST|PROXY|CLIENT_CERT|\w*TIMEOUT|NATIVE_TLS|SYSTEM_CERTS|OFFLINE|CONFIG_FILE)"
    r"|(?i:NPM_CONFIG_(REGISTRY|(HTTPS_|NO)?PROXY|OFFLINE|USERCONFIG))|(YARN|COREPACK)_\w*REGISTRY\w*"
    r"|POETRY_(HTTP_BASIC|REPOSITORIES)_\w+|CARGO_REGISTRIES_\w+_INDEX|GO(PROXY|PRIVATE|SUMDB)"
)
_FIXED = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_INPUT": "1",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "DO_NOT_TRACK": "1",
}
_CACHES = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "UV_PYTHON_CACHE_DIR", "NPM_CONFIG_CACHE")
_USER_CONFIGURATION = {
    "PIP_CONFIG_FILE": (".config/pip/pip.conf", ".pip/pip.conf"),
    "NPM_CONFIG_USERCONFIG": (".npmrc",),
}


def _passed(names: re.Pattern[str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if names.fullmatch(name)}


def joined(folders: Iterable[Path]) -> str:
    return os.pathsep.join(map(str, dict.fromkeys(folders)))


def certificates() -> dict[str, str]:
    return _passed(_CERTIFICATES)


def common() -> dict[str, str]:
    homes = {name: str(folder) for name, folder in toolchain_homes().items()}
    return {"LANG": "C.UTF-8"} | _passed(_HARMLESS) | certificates() | homes | _FIXED


def users_proxies() -> dict[str, str]:
    return _passed(_PROXIES)


def indexes() -> dict[str, str]:
    """Where the user's installers download from. These may hold passwords."""
    files = {
        variable: str(Path.home() / name)
        for variable, names in _USER_CONFIGURATION.items()
        for name in reversed(names)
        if os.access(Path.home() / name, os.R_OK)
    }
    return files | _passed(_INDEXES)


def installing(downloads: Path) -> dict[str, str]:
    caches = {name: str(downloads / name.lower()) for name in _CACHES}
    # Hard links into the cache would let one worktree change the packages of the next.
    return caches | {"UV_LINK_MODE": "copy", "PIP_USER": "0"}


def named_paths(variables: Mapping[str, str]) -> list[Path]:
    """The files and folders that these variables point at."""
    words = (word for value in variables.values() for word in (value, *re.split(r"[ ,]", value)))
    paths = (Path(word.removeprefix("file://")) for word in words)
    return [path for path in paths if path.is_absolute() and os.access(path, os.R_OK)]
