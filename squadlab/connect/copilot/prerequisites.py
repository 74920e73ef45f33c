"""What a repository needs before Copilot can work on its issues."""

from collections.abc import Awaitable
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from squadlab.background import block_on
from squadlab.connect.copilot.assigning import CLASSIC, NOT_ENABLED, includes_copilot
from squadlab.connect.finding import Finding
from squadlab.connect.trackers.api import Api
from squadlab.connect.trackers.links import Repo, repo_of
from squadlab.connect.trackers.sites import ASSIGN_TOKEN, assigning_site
from squadlab.errors import InvalidValueError, TrackerError, WorkspaceError
from squadlab.files import reporting
from squadlab.values.copilot import LABEL
from squadlab.workspace.paths import obstacle

WORKFLOW = ".github/workflows/squad-copilot.yml"
SETUP_STEPS = ".github/workflows/copilot-setup-steps.yml"

_ACTORS = """query($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) {
    suggestedActors(capabilities: [CAN_BE_ASSIGNED], first: 100) { nodes { login } }
  }
}"""
_ENABLED = ("Copilot coding agent", NOT_ENABLED)
_SETTINGS = {
    "actions/permissions": ("GitHub Actions", "Enable them under Settings, Actions, General."),
}
_FOR_THE_WORKFLOW = {
    f"actions/secrets/{ASSIGN_TOKEN}": (
        f"The secret {ASSIGN_TOKEN}",
        f"gh secret set {ASSIGN_TOKEN}",
    ),
    f"labels/{quote(LABEL)}": (f"The label {LABEL}", f"gh label create {LABEL}"),
}


@reporting("write the workflow")
def write_workflow(root: Path) -> bool:
    """False if the repository has one with other content, which is left as it is."""
    text, path = files(__package__).joinpath("workflow.yml").read_bytes(), root / WORKFLOW
    if blocked := obstacle(root, WORKFLOW) or (path.is_symlink() and WORKFLOW):
        raise WorkspaceError(f"Cannot write the workflow: {blocked} is a link or a file. Move it.")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
    return path.read_bytes().splitlines() == text.splitlines()


def findings(root: Path, auto_assign: bool) -> list[Finding]:
    """It only reads. Without a token, GitHub is not asked."""
    steps = Finding.of(
        "copilot",
        SETUP_STEPS,
        (root / SETUP_STEPS).is_file(),
        "Add it, with a job called copilot-setup-steps that installs the project's dependencies.",
    )
    try:
        repo = repo_of(root, "origin", "Copilot needs a repository on GitHub")
        if repo.site.tracker != "GitHub":
            raise InvalidValueError(f"Copilot needs a repository on GitHub, not {repo.url}.")
    except InvalidValueError as error:
        return [steps, Finding.of("copilot", "origin", False, str(error))]
    site = assigning_site(repo.site)
    token = Finding.of("copilot", site.token_variable, bool(site.token), CLASSIC)
    return [steps, token, *block_on(_on_github(repo, auto_assign))]


async def _on_github(repo: Repo, auto_assign: bool) -> list[Finding]:
    api = Api(assigning_site(repo.site), repo.url)
    wanted = _SETTINGS | _FOR_THE_WORKFLOW if auto_assign else _SETTINGS
    if not api.site.token:
        unasked = (_ENABLED, *wanted.values())
        return [Finding("copilot", name, "unknown", "no token", fix) for name, fix in unasked]
    found = [await _finding(_is_assignable(api, repo), *_ENABLED)]
    for path, (name, fix) in wanted.items():
        found.append(await _finding(_has(api, f"/repos/{repo.path}/{path}"), name, fix))
    return found


async def _finding(question: Awaitable[bool], name: str, fix: str) -> Finding:
    try:
        return Finding.of("copilot", name, await question, fix)
    except TrackerError as error:
        return Finding("copilot", name, "unknown", str(error), fix)


async def _is_assignable(api: Api, repo: Repo) -> bool:
    owner, _, name = repo.path.partition("/")
    with api:
        found = (await api.graphql(_ACTORS, owner=owner, name=name))["repository"]
        return includes_copilot(actor["login"] for actor in found["suggestedActors"]["nodes"])


async def _has(api: Api, path: str) -> bool:
    with api:
        try:
            return bool((await api.get(path)).get("enabled", True))
        except TrackerError as error:
            if error.status == 404 and not path.endswith("/permissions"):
                return False
            raise
