"""One result's way to a remote: what is published is always built on a commit that is there."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from squadlab.background import block_on
from squadlab.connect.shipping.privacy import Privacy
from squadlab.connect.shipping.remote import Remote
from squadlab.connect.shipping.transplant import Transplant, entangled, own_edits, since
from squadlab.connect.trackers import github, gitlab
from squadlab.connect.trackers.links import push_target
from squadlab.errors import ConflictError, InvalidValueError, RunError
from squadlab.workspace.edits import Edit, edits_between
from squadlab.workspace.git import Git
from squadlab.workspace.repository import Repository
from squadlab.workspace.snapshot import head_at

_REQUESTS: dict[str, type[github.PullRequests | gitlab.PullRequests]] = {
    "GitHub": github.PullRequests,
    "GitLab": gitlab.PullRequests,
}


@dataclass(frozen=True)
class Work:
    """A snapshot of a project in the repository at `root`."""

    repository: Repository
    root: Path
    snapshot: str


class Shipment:
    def __init__(self, work: Work, remote: str, base: str | None) -> None:
        repo = push_target(work.root, remote)
        repo.site.require_token("open a pull request")
        self._work, self._git, self._remote = work, Git.users(work.root), Remote(work.root, remote)
        self.requests = _REQUESTS[repo.site.tracker](repo)
        self.base = base or block_on(self.requests.default_branch())
        if not (tip := self._remote.tip(self.base)):
            raise InvalidValueError(f"{remote} has no branch {self.base!r}. Push it, or set base=.")
        self._tip = tip

    def push(self, commit: str, branch: str, message: str, shipped: str | None = None) -> None:
        """Bring `branch` to the result `commit`. `shipped` is a result that went before."""
        parent, own = self._published_form(commit, message)
        there = self._remote.tip(branch)
        if there or shipped:
            edits = edits_between(self._git, parent, own)
            missing = since(self._edits_of(shipped), edits) if shipped else edits
            parent = there or self._tip
            own = Transplant(self._git, missing).onto(parent, message)
        if own != parent:
            self._remote.push(own, branch)
        elif not there:
            raise RunError(f"There is nothing to ship: {self.base} has these changes already.")

    def _edits_of(self, commit: str) -> list[Edit]:
        return edits_between(self._git, *self._published_form(commit, "Shipped before"))

    def _published_form(self, commit: str, message: str) -> tuple[str, str]:
        """A published commit, and the squad's changes as its child.

        The first choice is the newest one that the squad had, since that is what was checked.
        """
        work, ours = self._work, Git.private(self._work.repository.git_dir)
        edits = own_edits(work.repository, self._git, work.snapshot, commit)

        def onto(parent: str) -> tuple[str, str]:
            own = Transplant(self._git, edits).onto(parent, message)
            if paths := Privacy(self._git, ours, work.snapshot, edits).exposed(parent, own):
                raise entangled(paths)
            return parent, own

        head = head_at(ours, work.snapshot)
        shared = head and self._git.attempt("merge-base", head, self._tip).stdout.decode().strip()
        if shared:
            with suppress(ConflictError):
                return onto(shared)
        return onto(self._tip)
