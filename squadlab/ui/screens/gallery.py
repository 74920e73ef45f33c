"""The templates, each with a preview."""

from collections.abc import Callable

from squadlab.squad import Squad
from squadlab.teams.templates import delete_template, gallery
from squadlab.ui.screens.building import Builder
from squadlab.ui.screens.screen import Blank, Prompt, Screen

FIRST = ("build-review", "best-of-three", "divide-work")


class Gallery(Screen):
    template = "gallery"

    def __init__(self) -> None:
        super().__init__(template=FIRST[0])
        self._begun: dict[str, Builder] = {}
        """A look back at the templates loses no edit."""

    def enter(self) -> None:
        order = {name: place for place, name in enumerate(FIRST, -len(FIRST))} | {"blank": 1}
        self.templates = {t.name: t for t in sorted(gallery(), key=lambda t: order.get(t.name, 0))}
        if self.fields["template"] not in self.templates:
            self.fields["template"] = FIRST[0]

    def do_use(self, step: str) -> None:
        name = self.fields["template"]
        builder = self._begun.setdefault(name, Builder(Squad.from_template(name), back=self))
        builder.step = step
        self.panel.swap(builder)

    def do_restore(self, _: str) -> None:
        def restore(folder: str) -> str:
            builder = Builder.of_folder(folder)
            self.panel.pop()
            self.panel.swap(builder)
            return ""

        self.panel.push(import_prompt(restore))

    def do_delete(self, name: str) -> None:
        def delete() -> str:
            delete_template(name)
            return f"The template {name} is deleted."

        title = f"Delete the template {name}?"
        self.panel.push(Prompt(title, "Squads made from it stay.", "Delete", delete))


def import_prompt(answered: Callable[[str], str]) -> Prompt:
    text = "A folder that holds a squad is restored. Any other becomes a new squad's workspace."
    folder = Blank("folder", "Folder", "folder")
    return Prompt("Import from workspace", text, "Open", answered, folder)
