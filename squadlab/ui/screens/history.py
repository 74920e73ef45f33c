"""The runs, live and past, and the timeline of the one that is open."""

from typing import Any

from squadlab.frames import runs
from squadlab.report import words
from squadlab.run.run import Run, load_run
from squadlab.ui.screens.tab import Tab
from squadlab.ui.timeline import Timeline

PAGE = 15


def records(frame: Any) -> list[dict[str, Any]]:
    """A frame's rows, with `None` for what is missing."""
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


class History(Tab):
    template, title = "history", "Running and history"

    def __init__(self) -> None:
        super().__init__(search="")
        self.timeline: Timeline | None = None
        self.shown = PAGE

    @property
    def listing(self) -> tuple[list[dict[str, Any]], int]:
        """The runs on show, live ones first, and how many more match."""
        frame = runs()
        frame = frame.assign(word=frame["status"].map(words.status))
        texts = frame["objective"].str.cat(frame[["squad", "status", "word", "run"]], sep=" ")
        frame = frame[texts.str.contains(self.fields["search"].strip(), case=False, regex=False)]
        frame = frame.assign(live=frame["status"].isin(["running", "waiting"]))
        rows = records(frame.sort_values("live", ascending=False, kind="stable").head(self.shown))
        for row in rows:
            row["when"] = f"{row['started'].to_pydatetime().astimezone():%d %b %Y, %H:%M}"
        return rows, len(frame) - len(rows)

    def show(self, run: Run) -> None:
        self.do_list("")
        self.timeline, self.panel.value, self.focus = Timeline(run), run, "title"

    def do_open(self, run_id: str) -> None:
        self.show(load_run(run_id))

    def do_list(self, _: str) -> None:
        if self.timeline:
            self.panel.value = self.timeline.value
            self.timeline.close()
        self.timeline = None

    def do_more(self, _: str) -> None:
        self.shown += PAGE * 2
