"""Templates: squads to start from. The built-in ones are the TOML files beside this one."""

import json
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from squadlab import files
from squadlab.errors import InvalidValueError
from squadlab.teams import backend_ai, documents
from squadlab.teams.shelf import Shelf, key_of
from squadlab.teams.trust import disarmed, warn_of_losses
from squadlab.teams.workspaces import Location
from squadlab.values.agent import Text
from squadlab.values.team import Team
from squadlab.values.value import Value

Category = Literal["development", "content", "research", "review", "custom"]


class Template(Value):
    name: Text = Field(min_length=1, max_length=120)
    category: Category = "custom"
    icon: Text = Field(default="", max_length=40)
    squad: Team

    @property
    def built_in(self) -> bool:
        return key_of(self.name) in _SHELF.built_in()


_SHELF = Shelf("template", Template, Path(__file__).parent)


def gallery() -> list[Template]:
    """The built-in templates, then the user's own."""
    return _SHELF.entries()


def templates() -> list[str]:
    """The names that `Squad.from_template` takes."""
    return [found.name for found in gallery()]


def template(name: str) -> Template:
    """By its name, or by its squad's: "code-review" or "Code Review Squad"."""
    if found := _SHELF.get(name):
        return found
    for found in gallery():
        if key_of(found.squad.name) == key_of(name):
            return found
    raise InvalidValueError(f"There is no template {name!r}. Templates: {', '.join(templates())}")


def save_template(
    team: Team, name: str | None = None, category: Category = "custom", icon: str = ""
) -> Template:
    """Keep a squad in the gallery, in place of the user's template of that name."""
    warn_of_losses(team.agents)
    name = team.name if name is None else name
    made = Template(
        name=name, category=category, icon=icon, squad=Team(**dict(team) | {"folder": None})
    )
    return _SHELF.put(made.name, made)


def delete_template(name: str) -> None:
    _SHELF.remove(template(name).name)


def export_template(name: str, path: Location, for_backend_ai: bool = False) -> Path:
    """Write a template as JSON. Backend.AI GO's format has no place for limits or copies."""
    found, file = template(name), Path(path).expanduser()
    if not for_backend_ai:
        return documents.write(file, found)
    labels = {"id": f"user-{key_of(found.name)}", "icon": found.icon, "category": found.category}
    fields = backend_ai.fields_of(found.squad) | labels
    return files.write_text(file, json.dumps(fields, indent=2, ensure_ascii=False) + "\n")


def import_template(path: Location, trust: bool = False) -> str:
    """Add a template from squadlab's JSON or Backend.AI GO's. Returns its name, numbered if taken.

    `trust` keeps the servers, key variables and prices that the file gives its models.
    """
    found = _read(Path(path).expanduser())
    team = found.squad if trust else disarmed(found.squad)
    return save_template(team, _SHELF.free_name(found.name), found.category, found.icon).name


def _read(file: Path) -> Template:
    fields = documents.read(file)
    with documents.blaming(file):
        if "squad" in fields:
            return Template.model_validate(fields)
        team, category = backend_ai.team_from(fields), str(fields.get("category")).lower()
        return Template(
            name=team.name,
            category=category if category in get_args(Category) else "custom",
            icon=str(fields.get("icon") or "")[:40],
            squad=team,
        )
