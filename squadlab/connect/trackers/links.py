"""Which ticket or repository an address names. Nothing here uses the network."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import SplitResult, parse_qs, urlsplit

from squadlab.connect.trackers.sites import TRACKERS, URL_VARIABLES, Site, site
from squadlab.errors import InvalidValueError
from squadlab.values.model import public_url
from squadlab.values.ticket import Tracker
from squadlab.workspace.git import Git

MAX_LINKS = 100
Links = str | int | Iterable[str | int]

_NAME = r"(?!\.+(?:/|$))[\w.-]+"
_NUMBER = r"[1-9]\d{0,9}"
_KEY = rf"[A-Za-z]\w*-{_NUMBER}"
_PATHS: dict[Tracker, str] = {
    "GitLab": rf"/({_NAME}(?:/{_NAME})+?)/-/(?:issues|work_items)/({_NUMBER})",
    "GitHub": rf"/({_NAME}/{_NAME})/(?:issues|pull)/({_NUMBER})",
    "Linear": rf"/?({_NAME}|)/issue/({_KEY})",
    "Jira": rf"()/browse/({_KEY})",
}
_SHORT = re.compile(rf"(?:({_NAME}(?:/{_NAME})+)#|#?)({_NUMBER})", re.ASCII)
_EXAMPLES = 'an issue\'s URL on GitHub, GitLab, Linear or Jira, "#12", "owner/repo#12" or "ENG-7"'


@dataclass(frozen=True)
class Repo:
    site: Site
    path: str

    @property
    def url(self) -> str:
        return f"{self.site.web}/{self.path}"


@dataclass(frozen=True)
class Link:
    site: Site
    place: str
    """The repository, or Linear's workspace if the link names it."""
    key: str

    @property
    def repo(self) -> Repo:
        return Repo(self.site, self.place)

    @property
    def name(self) -> str:
        return f"#{self.key}" if self.key.isdigit() else self.key

    @property
    def url(self) -> str:
        kinds = {"GitHub": "issues", "GitLab": "-/issues", "Linear": "issue", "Jira": "browse"}
        parts = (self.site.web, self.place, kinds[self.site.tracker], self.key)
        return "/".join(filter(None, parts))


def parse_links(given: Links, project: Path | None) -> list[Link]:
    """Each ticket once. One string may hold several, as in "#12, #15 and #18"."""
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    words = [word for one in several for word in re.split(r"[\s,]+", str(one)) if word != "and"]
    if words and not any(words):
        raise InvalidValueError(f"The link is empty. Give {_EXAMPLES}.")
    if len(words) > MAX_LINKS:
        raise InvalidValueError(f"A run takes at most {MAX_LINKS} links, not {len(words)}.")
    links = (parse_link(word, project) for word in words if word)
    return list({link.url.casefold(): link for link in links}.values())


def parse_link(text: str, project: Path | None = None) -> Link:
    if short := _SHORT.fullmatch(text):
        repo = repo_of(project, "origin", f"{text!r} is looked up through origin")
        return Link(repo.site, short[1] or repo.path, short[2])
    link = _by_key(text.upper()) if re.fullmatch(_KEY, text, re.ASCII) else _by_url(text)
    if link.site.tracker == "Linear":
        link.site.require_token("read a ticket")
    return link


def _by_key(key: str) -> Link:
    match [one for one in (site("Linear"), site("Jira")) if one and _is_set_up(one)]:
        case [only]:
            return Link(only, "", key)
        case []:
            raise InvalidValueError(f"To read {key}, set LINEAR_API_KEY or JIRA_URL.")
    raise InvalidValueError(f"{key} may be in Linear or in Jira. Give its URL.")


def _is_set_up(found: Site) -> bool:
    return found.tracker == "Jira" or bool(found.token)


def _by_url(text: str) -> Link:
    url = _split(text if "://" in text else f"https://{text}")
    if url is None:
        raise InvalidValueError(f"The link is not a ticket's address. Give {_EXAMPLES}.")
    selected = parse_qs(url.query).get("selectedIssue")  # How a Jira board names a ticket.
    board = f"/browse/{selected[0]}" if selected else None
    for found in _sites(*TRACKERS):
        web = urlsplit(found.web)
        same = url.netloc.lower().removeprefix("www.") == web.netloc.lower().removeprefix("www.")
        if same and (named := _match(found.tracker, board or url.path.removeprefix(web.path))):
            return Link(found, named[1], named[2].upper())
    for tracker, variable in URL_VARIABLES.items():
        if _match(tracker, board or url.path):
            raise InvalidValueError(
                f"{public_url(url.geturl())} is not on the {tracker} host that is set up, so it "
                f"is not read. If you trust {url.hostname} with your token, set {variable} to it."
            )
    raise InvalidValueError(f"{public_url(text)!r} is not a ticket's address. Give {_EXAMPLES}.")


def _match(tracker: Tracker, path: str) -> re.Match[str] | None:
    return re.fullmatch(rf"{_PATHS[tracker]}(?:/.*)?", path, re.ASCII)


def _split(text: str) -> SplitResult | None:
    with suppress(ValueError):
        return urlsplit(text)
    return None


def _sites(*trackers: Tracker) -> Iterator[Site]:
    return filter(None, map(site, trackers))


def repo_of(project: Path | None, remote: str, why: str) -> Repo:
    """The GitHub or GitLab repository that a remote of the project stands for."""
    if project is None:
        raise InvalidValueError(f"{why}, but there is no project. Give one, or the full URL.")
    git = Git.users(project)
    # The first is the address as it was typed, the second as `insteadOf` rewrites it.
    asked = (("config", "--get-all", f"remote.{remote}.url"), ("remote", "get-url", "--", remote))
    for question in asked:
        address = next(iter(_addresses(git, *question)), "")  # Git fetches from the first.
        if not address:
            raise InvalidValueError(f"{why}, but {project} has no git remote called {remote}.")
        if repo := _repo_at(address):
            return repo
    raise InvalidValueError(
        f"{why}, but {remote} is {public_url(address)}, which is not on the GitHub or GitLab host "
        "that is set up. For a server of your own, set GITHUB_SERVER_URL or GITLAB_URL."
    )


def push_target(project: Path, remote: str) -> Repo:
    """What is known to be published is what the remote fetches, so it must push there too."""
    repo = repo_of(project, remote, "A pull request needs a remote on GitHub or GitLab")
    addresses = _addresses(Git.users(project), "remote", "get-url", "--push", "--all", "--", remote)
    typed = _addresses(Git.users(project), "config", "--get-all", f"remote.{remote}.pushurl")
    for known in (addresses, typed):
        urls = [found.url for found in map(_repo_at, known) if found]
        if urls and repo.url.casefold() not in map(str.casefold, urls):
            raise InvalidValueError(
                f"{remote} fetches from {repo.url} but pushes to {urls[0]}, so nothing was "
                "pushed. Give remote= one that fetches from where it pushes."
            )
    return repo


def _addresses(git: Git, *question: str) -> list[str]:
    return git.attempt(*question).stdout.decode(errors="replace").splitlines()


def _repo_at(address: str) -> Repo | None:
    if not (
        url := _split(address if "://" in address else f"ssh://{address.replace(':', '/', 1)}")
    ):
        return None
    for found in _sites("GitHub", "GitLab"):
        web = urlsplit(found.web)
        if url.scheme in ("http", "https"):
            same = url.netloc.rpartition("@")[2].lower() == web.netloc.lower()
        else:
            same = url.hostname in (web.hostname, f"ssh.{web.hostname}")
        path = url.path.removeprefix(f"{web.path}/").strip("/").removesuffix(".git")
        if same and re.fullmatch(rf"{_NAME}(/{_NAME})+", path, re.ASCII):
            return Repo(found, path)
    return None
