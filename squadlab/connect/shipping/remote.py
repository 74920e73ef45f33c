"""Fetching and pushing as the user would: with their logins, helpers and pre-push hook."""

import os
import re
import subprocess
from pathlib import Path

from squadlab.errors import WorkspaceError
from squadlab.workspace.git import Git

SECONDS = 600
_LOGIN = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_PROXY_", "GIT_ALLOW_PROTOCOL")


class Remote:
    def __init__(self, root: Path, name: str) -> None:
        self._root, self._name = root, name

    def tip(self, branch: str) -> str | None:
        """The branch's commit, fetched. No ref of the user's moves."""
        ref = f"refs/heads/{branch}"
        rows = map(str.split, self._git("ls-remote", "--", self._name, ref).splitlines())
        commit = next((commit for commit, name in rows if name == ref), None)
        if commit:
            quiet = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
            self._git("fetch", *quiet, "--no-auto-gc", "--", self._name, ref)
        return commit

    def push(self, commit: str, branch: str) -> None:
        alone = ("--no-follow-tags", "--recurse-submodules=no")
        self._git("push", *alone, "--", self._name, f"{commit}:refs/heads/{branch}")

    def _git(self, *arguments: str) -> str:
        login = {name: value for name, value in os.environ.items() if name.startswith(_LOGIN)}
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self._root,
                env={**Git.users(self._root).environment, **login, "GIT_TERMINAL_PROMPT": "0"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=SECONDS,
                start_new_session=True,  # With no terminal, ssh cannot wait for a passphrase.
            )
        except subprocess.TimeoutExpired:
            raise WorkspaceError(f"git {arguments[0]} took over {SECONDS} s. Try again.") from None
        if done.returncode:
            said = re.sub(r"://[^/\s]*@", "://", done.stderr.strip())[-2000:]
            raise WorkspaceError(
                f"git {arguments[0]} to {self._name} failed. It uses git's own login, cannot ask "
                f"for a password and never forces. Git says: {said}"
            )
        return done.stdout
