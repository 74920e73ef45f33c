"""The saved squads, and their workspaces' files."""

from squadlab.squad import Squad
from squadlab.teams import saved
from squadlab.teams.browsing import Entry, Match
from squadlab.ui.screens.building import Builder
from squadlab.ui.screens.gallery import Gallery, import_prompt
from squadlab.ui.screens.picking import Picker
from squadlab.ui.screens.screen import Blank, Prompt, Screen
from squadlab.ui.screens.tab import Tab
from squadlab.ui.screens.timetable import ScheduleForm

LONGEST_TEXT = 100_000


class SavedSquads(Tab):
    """Its controls name a squad by its id."""

    template, title = "squads", "Saved squads"

    def enter(self) -> None:
        self.squads, self.more = saved.listing(), ""

    def do_more(self, squad: str) -> None:
        self.more = "" if squad == self.more else squad

    def do_new(self, _: str) -> None:
        self.panel.push(Gallery())

    def do_import(self, _: str) -> None:
        def opened(folder: str) -> str:
            self.panel.swap(Builder.of_folder(folder))
            return ""

        self.panel.push(import_prompt(opened))

    def do_use(self, squad: str) -> None:
        self.bench.new_run.put("way", f"saved:{Squad.load(squad).name}")
        self.do_tab("run")
        self.bench.new_run.focus = "objective"

    def do_edit(self, squad: str) -> None:
        self.panel.push(Builder(Squad.load(squad), "edit"))

    def do_models(self, squad: str) -> None:
        self.panel.push(Picker(Squad.load(squad)))

    def do_schedule(self, squad: str) -> None:
        self.panel.push(ScheduleForm(Squad.load(squad).name))

    def do_files(self, squad: str) -> None:
        self.panel.push(Browser(Squad.load(squad)))

    def do_duplicate(self, squad: str) -> None:
        self.notice = f"{Squad.load(squad).duplicate().name} is saved."
        self.enter()

    def do_rename(self, squad: str) -> None:
        old = Squad.load(squad)

        def rename(name: str) -> str:
            return f"It is now called {old.rename(name).name}."

        text, name = (
            "It keeps its workspace, memory and schedules.",
            Blank("name", "Name", text=old.name),
        )
        self.panel.push(Prompt(f"Rename {old.name}", text, "Rename", rename, name))

    def do_template(self, squad: str) -> None:
        old = Squad.load(squad)

        def save(name: str) -> str:
            return f"{old.save_as_template(name)} is in the gallery."

        text, name = "It replaces your template of that name.", Blank("name", "Name", text=old.name)
        self.panel.push(Prompt("Save as template", text, "Save", save, name))

    def do_delete(self, squad: str) -> None:
        old = Squad.load(squad)

        def delete(everything: str = "") -> str:
            old.delete(keep_workspace=not everything)
            return f"{old.name} is deleted."

        label = f"Also delete {old.workspace} if squadlab made it, or else squadlab's files in it"
        boxes = [Blank("everything", label, "box")] if old.workspace else []
        kept = (
            "Its runs and its workspace stay." if boxes else "Its runs stay. Its memory does not."
        )
        self.panel.push(Prompt(f"Delete the squad {old.name}?", kept, "Delete", delete, *boxes))


class Browser(Screen):
    template = "files"

    def __init__(self, squad: Squad) -> None:
        super().__init__(search="")
        self.name, self.files = squad.name, squad.files
        self.do_folder("")

    def do_folder(self, path: str) -> None:
        self.entries: list[Entry] = self.files.browse(path)
        self.matches: list[Match] | None = None
        self.path, self.text = path, ""
        self.reading = False

    def do_read(self, path: str) -> None:
        text = self.files.read(path)
        self.path, self.text, self.reading = path, text[:LONGEST_TEXT], True
        if len(text) > LONGEST_TEXT:
            self.notice = f"These are the first {LONGEST_TEXT:,} of {len(text):,} characters."

    def do_search(self, _: str) -> None:
        self.do_folder("")
        if self.fields["search"].strip():
            self.matches = self.files.search(self.fields["search"])
