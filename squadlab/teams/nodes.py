"""Remote nodes: model servers that an agent can be pinned to by name."""

from squadlab.errors import InvalidValueError
from squadlab.home import home
from squadlab.teams import documents
from squadlab.values.model import ModelSpec, public_url
from squadlab.values.team import Team
from squadlab.values.value import Record

_SHELF, _FILE = "nodes", "nodes.json"


class Node(Record):
    url: str
    api_key_env: str | None = None
    price: tuple[float, float] | None = None

    def model(self, name: str) -> ModelSpec:
        return ModelSpec(
            f"compatible/{name}", base_url=self.url, api_key_env=self.api_key_env, price=self.price
        )


class _Nodes(Record):
    nodes: dict[str, Node]


def registered() -> dict[str, Node]:
    path = home() / _SHELF / _FILE
    return dict(documents.load(path, _Nodes).nodes) if path.exists() else {}


def register_node(
    name: str, url: str, api_key_env: str | None = None, price: tuple[float, float] | None = None
) -> None:
    """Name a server that speaks Chat Completions, for `sl.Agent(node=name, model=...)`.

    `api_key_env` is the variable that holds its key, and `price` is as for `sl.Model`.
    """
    checked = ModelSpec("compatible/any", base_url=url, api_key_env=api_key_env, price=price)
    if not name.strip():
        raise InvalidValueError("A node needs a name.")
    if public_url(url) != url:
        raise InvalidValueError(
            "A node's URL is stored, so it cannot hold a login or a key. Use api_key_env=."
        )
    node = Node(url=url, api_key_env=api_key_env, price=checked.price)
    with documents.editing(_SHELF) as shelf:
        documents.write(shelf / _FILE, _Nodes(nodes=registered() | {name.strip(): node}))


def remove_node(name: str) -> None:
    with documents.editing(_SHELF) as shelf:
        _find(name)
        others = {key: node for key, node in registered().items() if key != name}
        documents.write(shelf / _FILE, _Nodes(nodes=others))


def pinned_models(team: Team) -> dict[str, ModelSpec]:
    """The model of each remote agent, by its name."""
    return {a.name: _find(a.node).model(str(a.model)) for a in team.agents if a.node}


def _find(name: str) -> Node:
    if node := registered().get(name):
        return node
    raise InvalidValueError(
        f"No node called {name!r} is registered. Add it: sl.register_node({name!r}, url). "
        f"Nodes: {', '.join(registered()) or 'none'}"
    )
