"""Where each tracker is, and its token. Both come from the environment, never from a link."""

import base64
from dataclasses import dataclass, field, replace
from typing import get_args
from urllib.parse import urlsplit

from squadlab.errors import InvalidValueError
from squadlab.providers.endpoints import from_environment, require_sendable
from squadlab.values.model import is_web_url
from squadlab.values.ticket import Tracker

TRACKERS: tuple[Tracker, ...] = get_args(Tracker)
ASSIGN_TOKEN = "COPILOT_ASSIGN_TOKEN"
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GITLAB_HOSTS = ("GITLAB_HOST", "GL_HOST", "CI_SERVER_URL")
"""Where glab and GitLab's pipelines name the server that GITLAB_TOKEN is for."""
URL_VARIABLES: dict[Tracker, str] = {
    "GitLab": "GITLAB_URL",
    "GitHub": "GITHUB_SERVER_URL",
    "Jira": "JIRA_URL",
}


@dataclass(frozen=True)
class Site:
    tracker: Tracker
    web: str
    """What its links begin with."""
    api: str
    token_variables: tuple[str, ...]
    user: str | None = field(default=None, repr=False)

    @property
    def token_variable(self) -> str:
        """The one that is set, or else the one to set."""
        return next(filter(from_environment, self.token_variables), self.token_variables[0])

    @property
    def token(self) -> str | None:
        token = from_environment(self.token_variable)
        require_sendable(token, self.token_variable)
        return token

    @property
    def authorization(self) -> str | None:
        if not (token := self.token):
            return None
        if self.user:
            return f"Basic {base64.b64encode(f'{self.user}:{token}'.encode()).decode()}"
        return token if self.tracker == "Linear" else f"Bearer {token}"

    def require_token(self, purpose: str) -> None:
        if not self.token:
            raise InvalidValueError(
                f"{self.tracker} needs a token to {purpose}: set {self.token_variable}."
            )


def site(tracker: Tracker) -> Site | None:
    """`None` for a Jira that is not set up: it has no usual address."""
    return {"GitHub": _github, "GitLab": _gitlab, "Linear": _linear, "Jira": _jira}[tracker]()


def assigning_site(github: Site) -> Site:
    """The same GitHub, with the token for assigning Copilot if there is one."""
    if github.token_variables == _ENTERPRISE_TOKENS:  # Like GITHUB_TOKEN, it is for github.com.
        return github
    return replace(github, token_variables=(ASSIGN_TOKEN, *github.token_variables))


def _github() -> Site:
    chosen, host = _url("GITHUB_SERVER_URL"), _host("GH_HOST")
    web = chosen or host or "https://github.com"
    name = urlsplit(web).hostname or ""
    in_the_cloud = name == "github.com" or name.endswith(".ghe.com")
    api = _url("GITHUB_API_URL") or (f"https://api.{name}" if in_the_cloud else f"{web}/api/v3")
    # Whoever uses gh with a server of their own keeps the usual variables for github.com.
    own = any(map(from_environment, _ENTERPRISE_TOKENS)) and host in (None, web)
    usual = in_the_cloud or (chosen and not own)
    return Site("GitHub", web, api, ("GITHUB_TOKEN", "GH_TOKEN") if usual else _ENTERPRISE_TOKENS)


def _gitlab() -> Site:
    web = _url("GITLAB_URL") or next(filter(None, map(_host, _GITLAB_HOSTS)), "https://gitlab.com")
    return Site("GitLab", web, f"{web}/api/v4", ("GITLAB_TOKEN",))


def _linear() -> Site:
    api = _url("LINEAR_API_URL") or "https://api.linear.app"
    return Site("Linear", "https://linear.app", api, ("LINEAR_API_KEY",))


def _jira() -> Site | None:
    if not (web := _url("JIRA_URL")):
        return None
    user = from_environment("JIRA_EMAIL")
    return Site("Jira", web, f"{web}/rest/api/2", ("JIRA_API_TOKEN",), user)


def _url(variable: str) -> str | None:
    return _checked(variable, from_environment(variable))


def _host(variable: str) -> str | None:
    host = from_environment(variable)
    return _checked(variable, host and (host if "://" in host else f"https://{host}"))


def _checked(variable: str, url: str | None) -> str | None:
    if url and not (is_web_url(url) and set("@?#").isdisjoint(url)):
        raise InvalidValueError(f"{variable} is not a plain http(s) URL: fix or unset it.")
    return url and url.rstrip("/")
