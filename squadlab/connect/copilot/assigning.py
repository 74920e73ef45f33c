"""Gives an issue to Copilot, and looks for the pull request that it opens."""

from collections.abc import Iterable
from typing import Any

from squadlab.connect.trackers.api import Api
from squadlab.connect.trackers.github import issue_path, login
from squadlab.connect.trackers.links import Link
from squadlab.connect.trackers.sites import ASSIGN_TOKEN, assigning_site
from squadlab.errors import TrackerError
from squadlab.values.copilot import Fit

BOT = "copilot-swe-agent[bot]"
CLASSIC = (
    f"Set {ASSIGN_TOKEN} to a classic personal access token with the repo scope, of a user who has "
    "Copilot. The token of a workflow or an app cannot assign it, and a fine-grained one is "
    "refused unless it can write actions, contents, issues and pull requests."
)
NOT_ENABLED = "Enable it under Settings, Copilot, Coding agent."
_MENTION = "cross-referenced"


def includes_copilot(logins: Iterable[str]) -> bool:
    """REST calls it Copilot, and GraphQL by the app's name."""
    return any(name.removesuffix("[bot]") in ("Copilot", "copilot-swe-agent") for name in logins)


async def assign(link: Link) -> None:
    with Api(assigning_site(link.site), link.url) as api:
        base = (await api.get(f"/repos/{link.place}"))["default_branch"]
        try:
            issue = await api.send(
                "POST",
                f"{issue_path(link)}/assignees",
                assignees=[BOT],
                agent_assignment={"target_repo": link.place, "base_branch": base},
            )
        except TrackerError as error:
            if error.status == 403:
                raise TrackerError(f"{error} {CLASSIC}") from None
            raise
        # GitHub answers 201 even when it ignores the assignee.
        if not includes_copilot(map(login, issue["assignees"])):
            raise TrackerError(
                f"GitHub did not assign Copilot to {link.url}. {NOT_ENABLED} "
                "`squadlab copilot` checks the rest."
            )


async def announce(link: Link, fit: Fit) -> None:
    review = " A squad member should review its pull request." if fit == "needs review" else ""
    text = f"Routed to the Copilot coding agent by squadlab ({fit}).{review}"
    with Api(assigning_site(link.site), link.url) as api:
        await api.send("POST", f"{issue_path(link)}/comments", body=text)


async def pull_request_for(link: Link) -> str | None:
    """The newest of Copilot's that names the issue, unless it was closed without a merge."""
    with Api(assigning_site(link.site), link.url) as api:
        events = await api.listing(f"{issue_path(link)}/timeline")
        sources = (one["source"].get("issue") for one in events if one["event"] == _MENTION)
        found = [str(source["html_url"]) for source in sources if source and _is_its_work(source)]
        return found[-1] if found else None


def _is_its_work(source: Any) -> bool:
    if "pull_request" not in source or not includes_copilot([login(source["user"])]):
        return False
    return source["state"] == "open" or bool(source["pull_request"].get("merged_at"))
