"""Templates: squads to start from. The built-in ones are the TOML files beside this one."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from squadlab.errors import InvalidValueError
from squadlab.teams import documents, trust
from squadlab.teams.shelf import Shelf, key_of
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
    trust.warn_of_losses(team.agents)
    name = team.name if name is None else name
    made = Template(name=name, category=category, icon=icon, squad=Team(**dict(team)))
    return _SHELF.put(made.name, made)


def delete_template(name: str) -> None:
    _SHELF.remove(template(name).name)


def export_template(name: str, path: Location) -> Path:
    return documents.write(Path(path).expanduser(), template(name))
