"""A screen that is one of the workbench's tabs."""

from typing import TYPE_CHECKING, ClassVar

from squadlab.ui.screens.screen import Screen

if TYPE_CHECKING:
    from squadlab.ui.screens.bench import Bench


class Tab(Screen):
    title: ClassVar[str]
    bench: "Bench"

    def do_tab(self, name: str) -> None:
        tab = self.bench.tabs[name]
        self.panel.swap(tab)
        tab.problem, tab.notice, tab.choosing, tab.focus = "", "", "", f"tab.{name}"
