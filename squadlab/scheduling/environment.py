"""The environment that a schedule fires in. A schedule names its keys, and never holds one."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import Field

from squadlab.errors import InvalidValueError, ScheduleError
from squadlab.home import home
from squadlab.providers.endpoints import REMOTE, from_environment
from squadlab.teams import documents
from squadlab.values.model import public_url
from squadlab.values.value import Record

SHELF = "schedules"
SAVE_KEYS = "squadlab schedule keys"

_KEYS = {name for provider in REMOTE.values() for name in provider.key_variables}
_CHOICES = {"SQUADLAB_MODEL", *(provider.url_variable for provider in REMOTE.values())}
_PLUMBING = {
    *("PATH", "PYTHONPATH", "HF_HOME", "HF_HUB_CACHE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
}


class Vault(Record):
    """The one file with secrets. Only the user can read it."""

    keys: dict[str, str] | None = None
    """`None` until the user has asked for keys to be saved."""
    notify: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By schedule. Such a URL holds a password or is one."""


class Environment(Record):
    settings: dict[str, str] = Field(default_factory=dict)
    keys: tuple[str, ...] = ()
    """Names only."""

    def restored(self, also: Iterable[str] = ()) -> dict[str, str]:
        """This process's environment, with exactly the providers that the schedule was made with.

        One key more or less would make a tier mean another model.
        """
        kept = {name: value for name, value in os.environ.items() if name not in _KEYS | _CHOICES}
        saved = vault().keys or {}
        keys = {name: from_environment(name) or saved.get(name) for name in (*self.keys, *also)}
        return kept | self.settings | {name: key for name, key in keys.items() if key}

    def require_keys(self) -> None:
        if missing := [name for name in self.keys if not from_environment(name)]:
            raise ScheduleError(
                f"The schedule was made with {', '.join(missing)} set, and has no value for it "
                "now, so nothing ran and no other model was tried. "
                f"Where it is set, run: {SAVE_KEYS}"
            )


def captured(named: Iterable[str]) -> Environment:
    """The variables that decide which model answers, and the user's own `named` ones."""
    own = set(named)
    for name in sorted(own):
        if not (name.isidentifier() and from_environment(name)):
            shown = name if name.isidentifier() and name.isupper() else "A variable in env="
            raise InvalidValueError(f"{shown} is not set. env= takes the names of variables.")
    found = {name: value for name in _CHOICES | _PLUMBING if (value := from_environment(name))}
    logins = {name for name, value in found.items() if _has_a_login(name, value)}
    keys = own | logins | set(filter(from_environment, _KEYS))
    settings = {name: found[name] for name in sorted(found.keys() - keys)}
    return Environment(settings=settings, keys=tuple(sorted(keys)))


def _has_a_login(name: str, value: str) -> bool:
    is_a_url = name.upper().endswith(("_URL", "_HOST", "_PROXY"))
    return is_a_url and ("@" in value or ("://" in value and public_url(value) != value))


def vault_path() -> Path:
    return home() / SHELF / "secrets.json"


def vault() -> Vault:
    return documents.load(vault_path(), Vault) if vault_path().exists() else Vault()


def store_keys(names: Iterable[str]) -> list[str]:
    """Save those of these variables that are set here. Returns their names."""
    found = {name: value for name in sorted(names) if (value := from_environment(name))}
    with documents.editing(SHELF):
        old = vault()
        _write(old, {"keys": (old.keys or {}) | found})
    return list(found)


def forget_keys() -> None:
    with documents.editing(SHELF):
        _write(vault(), {"keys": None})


def store_notify(schedule: str, urls: tuple[str, ...]) -> None:
    with documents.editing(SHELF):
        old = vault()
        if urls != old.notify.get(schedule, ()):
            every = old.notify | {schedule: urls}
            _write(old, {"notify": {name: kept for name, kept in every.items() if kept}})


def _write(old: Vault, changes: Mapping[str, object]) -> None:
    documents.write(vault_path(), old.model_copy(update=changes))


def secrets(environment: Environment | None) -> set[str]:
    """The values to keep out of whatever an execution leaves behind."""
    stored = vault()
    names = _KEYS.union(environment.keys if environment else ())
    urls = (url for listed in stored.notify.values() for url in listed)
    values = {*map(from_environment, names), *(stored.keys or {}).values(), *urls}
    return {value for value in values if value and len(value) >= 8}
