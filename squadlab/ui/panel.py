"""A widget that shows a stack of screens. All state is here, so a reload loses no edit."""

import warnings
from collections.abc import Callable

import anywidget
import traitlets

from squadlab.errors import SquadlabError
from squadlab.report.markup import stylesheet, template
from squadlab.ui.assets import joined
from squadlab.ui.screens.screen import Screen


class Panel(anywidget.AnyWidget):
    _esm = joined("dom.js", "panel.js")
    _css = stylesheet() + joined("forms.css", "workbench.css")
    page = traitlets.Dict().tag(sync=True)
    value = traitlets.Any()
    """What the widget has made so far. It can be observed."""

    def __init__(self, screen: Screen, value: object = None) -> None:
        super().__init__(value=value)
        self.screens: list[Screen] = []
        self.push(screen)
        self._draw()
        self.on_msg(self._receive)

    @property
    def screen(self) -> Screen:
        return self.screens[-1]

    def push(self, screen: Screen) -> None:
        screen.panel = self
        screen.enter()
        self.screens.append(screen)

    def swap(self, screen: Screen) -> None:
        """Show `screen` in place of the top one, unless it cannot be entered."""
        self.push(screen)
        del self.screens[-2]

    def pop(self) -> None:
        self.screens.pop()
        self.screen.enter()

    def act(self, action: str, about: str = "", seen: str = "") -> None:
        """Do what a click on a control of the top screen does."""
        self._attempt(lambda: getattr(self.screen, f"do_{action}")(about), seen)

    def put(self, field: str, text: str, seen: str = "") -> None:
        """Do what typing into a field does."""
        self._attempt(lambda: self.screen.put(field, text), seen)

    def _receive(self, _widget: object, message: dict[str, str], _buffers: object) -> None:
        if message["screen"] != self.screen.key or message.get("do") == "poll":
            self.screen.focus = ""  # The second half of a double click does nothing.
            self._draw(message["id"])
        elif "field" in message:
            self.put(message["field"], message["text"], message["id"])
        else:
            self.act(message["do"], message.get("about", ""), message["id"])

    def _attempt(self, step: Callable[[], None], seen: str) -> None:
        self.screen.problem = self.screen.notice = self.screen.focus = ""
        try:
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always", UserWarning)
                step()
            said = (str(one.message) for one in warned if one.category is UserWarning)
            self.screen.notice = " ".join(dict.fromkeys([self.screen.notice, *said])).strip()
        except (SquadlabError, OSError) as error:
            self.screen.problem = str(error)
        except Exception as error:
            self.screen.problem = f"That failed unexpectedly: {error!r}"
            raise
        finally:
            self._draw(seen)

    def _draw(self, seen: str = "") -> None:
        screen = self.screen
        html = template(screen.template, "squadlab.ui").render(s=screen)
        self.page = {
            "html": html.strip(),
            "screen": screen.key,
            "focus": screen.focus,
            "seen": seen,
        }
