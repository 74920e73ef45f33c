"""A screen: what has been typed into it, and a `do_` method for each of its controls."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from squadlab.errors import InvalidValueError
from squadlab.ui.screens.menu import Menu
from squadlab.values.options import DEFAULT_BUDGET

if TYPE_CHECKING:
    from squadlab.ui.panel import Panel

MOST_FOLDERS = 40


class Screen:
    template: ClassVar[str]
    panel: "Panel"
    usual_budget = f"{DEFAULT_BUDGET:.2f}"

    def __init__(self, **fields: str) -> None:
        self.key = uuid.uuid4().hex[:8]
        self.fields = fields
        """Text exactly as it was typed. A ticked box holds "on"."""
        self.problem = self.notice = self.focus = ""
        self.choosing = ""
        """The field whose list of models is open."""

    @cached_property
    def menu(self) -> Menu:
        return Menu()

    @property
    def is_dialog(self) -> bool:
        return self is not self.panel.screens[0]

    @property
    def dirty(self) -> bool:
        """Whether closing it would lose something."""
        return False

    def enter(self) -> None:
        """Is called whenever the screen comes to the top."""

    def put(self, field: str, text: str) -> None:
        self.fields[field] = text

    def leave(self, notice: str = "") -> None:
        self.panel.pop()
        self.panel.screen.notice = notice

    def do_cancel(self, _: str) -> None:
        self.leave()

    def do_dismiss(self, _: str) -> None:
        """Escape, or a click beside the dialog."""
        if self.choosing:
            self.do_choose(self.choosing)
        elif self.is_dialog and self.dirty:
            self.notice, self.focus = "Your changes are still here. Keep or drop them.", "shake"
        elif self.is_dialog:
            self.leave()

    def do_fill(self, about: str) -> None:
        field, _, text = about.partition("=")
        self.put(field, text)

    def do_choose(self, field: str) -> None:
        self.choosing, self.fields["find"] = "" if field == self.choosing else field, ""
        self.focus = "find" if self.choosing else field

    def do_pick(self, key: str) -> None:
        if field := self.choosing:
            self.put(field, key)
            self.do_choose(field)

    def do_pick_first(self, _: str) -> None:
        if self.fields["find"].strip() and (found := self.menu.matching(self.fields["find"])):
            self.do_pick(found[0].key)

    def number(self, field: str, label: str) -> Any:
        """`None` for an empty field."""
        text = self.fields[field].strip()
        try:
            return None if not text else int(text) if text.isdecimal() else float(text)
        except ValueError:
            self.focus = field
            raise InvalidValueError(f"{label} must be a number, not {text!r}.") from None

    def folders(self, field: str) -> list[str]:
        """The folders that a half-typed path may mean."""
        head, slash, start = (self.fields[field] or f"{Path.cwd()}/").rpartition("/")
        with suppress(OSError, RuntimeError, ValueError):
            inside = Path(head + slash).expanduser().glob("[!.]*/")
            names = sorted(path.name for path in inside if path.name.startswith(start))
            return [head + slash + name for name in names[:MOST_FOLDERS]]
        return []


class Blank(NamedTuple):
    name: str
    label: str
    kind: str = "text"
    text: str = ""


class Prompt(Screen):
    """A short question. `answered` takes the blanks by name, and returns what to report."""

    template = "prompt"

    def __init__(
        self, title: str, text: str, verb: str, answered: Callable[..., str], *blanks: Blank
    ) -> None:
        super().__init__(**{blank.name: blank.text for blank in blanks})
        self.title, self.text, self.verb = title, text, verb
        self.answered, self.blanks = answered, blanks
        self.focus = next((blank.name for blank in blanks if blank.kind != "box"), "")

    @property
    def dirty(self) -> bool:
        return any(self.fields[blank.name] != blank.text for blank in self.blanks)

    def do_confirm(self, _: str) -> None:
        texts = {name: text.strip() for name, text in self.fields.items()}
        for blank in self.blanks:
            if blank.kind != "box" and not texts[blank.name]:
                self.focus = blank.name
                raise InvalidValueError(f"Fill in the {blank.label.lower()}.")
        notice = self.answered(**texts)
        if self.panel.screen is self:
            self.leave(notice)
