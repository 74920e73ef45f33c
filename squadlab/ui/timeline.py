"""The live timeline and the review of a run."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets

from squadlab import report
from squadlab.errors import RunError, SquadlabError
from squadlab.report.markup import stylesheet
from squadlab.ui.assets import joined
from squadlab.ui.feed import Feed

if TYPE_CHECKING:
    from squadlab.run.run import Run

PAUSE = 0.05
MAX_ZOOM = 64

_log = logging.getLogger(__name__)


class Timeline(anywidget.AnyWidget):
    """Follows a run from a thread of its own, for as long as the run is live."""

    _esm = joined("dom.js", "timeline.js")
    _css = stylesheet()
    picture = traitlets.Dict().tag(sync=True)
    """The whole view at one version. Later versions go as messages that hold what changed."""

    name = traitlets.Unicode().tag(sync=True)
    """By which the page finds the static outputs that this widget may take over."""

    def __init__(self, run: "Run") -> None:
        self.at_rest: Callable[[Run], None] | None = None
        """Is called at each refresh that finds the run ended."""
        self._feed = Feed(run)
        self._lock = threading.RLock()
        self._version = 0
        self._following = self._greeted = False
        self._feed.changes()
        super().__init__(picture=self._whole(), name=uuid.uuid4().hex)
        self.on_msg(self._receive)
        self.refresh()

    @property
    def value(self) -> "Run":
        """The run on show. After Ask for changes, that is the new run."""
        return self._feed.run

    def refresh(self) -> None:
        """Send what has changed, and follow the run if it is live."""
        with self._lock:
            if self.comm is None:
                return
            if changed := self._feed.changes():
                self._version += 1
                self.send({"version": self._version, "now": self._feed.elapsed, "parts": changed})
            if not self._feed.live and self.at_rest:
                self.at_rest(self.value)
            if self._feed.live and not self._following:
                self._following = True
                threading.Thread(target=self._follow, name="squadlab-view", daemon=True).start()

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        static = {"text/html": report.fragment(self.value.journal), "text/plain": repr(self.value)}
        return data | static, metadata

    def _whole(self) -> dict[str, Any]:
        feed = self._feed
        parts = list(feed.rendered.values())
        return {"run": feed.run.id, "version": self._version, "now": feed.elapsed, "parts": parts}

    def _follow(self) -> None:
        began, repeat_after = time.monotonic(), 0.25
        while self._following_still():
            started = time.monotonic()
            try:
                self.refresh()
                # A page misses messages until it has loaded, and cannot say so to a busy kernel.
                if not self._greeted and started - began > repeat_after:
                    repeat_after *= 2
                    self._send_whole()
            except Exception as error:
                self._following = False
                self.send({"problem": f"This view has stopped. The run is not affected. {error}"})
                _log.debug("A timeline stopped", exc_info=True)
                return
            time.sleep(max(PAUSE, 4 * (time.monotonic() - started)))  # The run comes first.

    def _following_still(self) -> bool:
        with self._lock:
            self._following = self._feed.live and self.comm is not None
            return self._following

    def _send_whole(self) -> None:
        with self._lock:
            self.picture = self._whole()

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        reply = {"reply": message["id"]}
        try:
            reply["notice"] = self._do(message)
            self.refresh()
        except SquadlabError as error:
            reply["problem"] = str(error)
        except Exception as error:
            reply["problem"] = f"That failed unexpectedly: {error!r}"
            raise
        finally:
            self.send(reply)

    def _do(self, message: dict[str, Any]) -> str | None:
        """Carry out what a view asks for. Returns what to tell the user, if anything."""
        match message:
            case {"do": "greet", "version": version}:
                self._greeted = True
                if version != self._version:
                    self._send_whole()
            case {"do": "read", "about": conversation}:
                self._feed.reading = conversation or None
            case {"do": "zoom", "zoom": zoom}:
                self._feed.zoom = min(max(int(zoom), 1), MAX_ZOOM)
            case {"do": "revise", "text": text}:
                self._turn_to(self.value.revise(text, attended=True))
                return f"This is a new run. In Python it is sl.load_run({self.value.id!r})."
            case _:
                _steer(self.value, message)
        return None

    def _turn_to(self, run: "Run") -> None:
        with self._lock:
            self._feed = Feed(run)
            self._feed.changes()
            self._version += 1
            self._send_whole()


def _steer(run: "Run", message: dict[str, Any]) -> None:
    match message:
        case {"do": "answer", "about": question, "text": text}:
            run.answer(question, text)
        case {"do": "say", "text": text}:
            run.say(text)
        case {"do": "stop"}:
            run.stop(wait=False)
        case {"do": "resume"}:
            run.resume(attended=True)
        case {"do": "accept", "about": result}:
            run.accept(result or None)
        case {"do": "apply", "about": name}:
            {result.id: result for result in run.results}[name].apply()
        case {"do": "discard"}:
            run.discard(delete="delete" in message)
        case _:
            raise RunError(f"The timeline cannot do {message.get('do')!r}. Reload the page.")
