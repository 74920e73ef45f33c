"""Tells people how a firing went, by mail or webhook."""

import logging
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from squadlab.errors import InvalidValueError, ScheduleError
from squadlab.scheduling import environment
from squadlab.scheduling.records import Schedule

if TYPE_CHECKING:
    from squadlab.scheduling.execution import Execution

SENT = "sent"
_EXAMPLES = "mailtos://USER:PASSWORD@SERVER?to=ADDRESS for mail, or a webhook's https:// address"


def checked(notify: str | Iterable[str] | None) -> tuple[str, ...]:
    """As apprise's URLs. One that is wrong is not quoted back, as it may hold a password."""
    urls = []
    for number, url in enumerate([notify] if isinstance(notify, str) else notify or (), 1):
        forms = (url, _as_webhook(str(url)))
        known = next((form for form in forms if _is_known(form)), None)
        if known is None:
            raise InvalidValueError(
                f"Address {number} of notify= cannot be used. Give {_EXAMPLES}."
            )
        urls.append(known)
    return tuple(urls)


def _as_webhook(url: str) -> str:
    """apprise takes a query for its own options, but for names that begin with a dash."""
    if not re.match("https?://", url):
        return url
    address, mark, query = f"json{url.removeprefix('http')}".partition("?")
    return address + mark + "&".join(f"-{pair}" for pair in query.split("&") if pair)


def _is_known(url: object) -> bool:
    apprise = _apprise()
    with apprise.LogCapture():
        return isinstance(url, str) and apprise.Apprise.instantiate(url) is not None


def _apprise() -> Any:
    try:
        import apprise
    except ImportError:
        raise ScheduleError(
            "notify= needs apprise. In squadlab's folder: pip install '.[notify]'"
        ) from None
    return apprise


def send(
    urls: Iterable[str], title: str, body: str, report: str | None = None, ok: bool = True
) -> None:
    """Tries every address, and then raises if any failed."""
    with tempfile.TemporaryDirectory(prefix="squadlab-") as folder:
        file = Path(folder) / "report.html"
        file.write_text(report or "", encoding="utf-8", errors="replace")
        message = {
            "title": " ".join(title.split()),
            "body": body,
            "body_format": "text",
            "notify_type": "success" if ok else "failure",
        }
        failures = [_deliver(url, message, file if report else None) for url in urls]
    if any(failures):
        raise ScheduleError(" ".join(filter(None, failures)))


def _deliver(url: str, message: dict[str, str], report: Path | None) -> str | None:
    apprise = _apprise()
    asset = apprise.AppriseAsset(app_id="squadlab", app_desc="squadlab", async_mode=False)
    sender = apprise.Apprise(url, asset=asset)
    attach = str(report) if report and all(one.attachment_support for one in sender) else None
    with apprise.LogCapture(level=logging.WARNING, fmt="%(message)s") as logged:
        if sender.notify(**message, attach=attach):
            return None
        why = " ".join(logged.getvalue().split())[:300]
    return f"The notice by {url.partition(':')[0]} was not delivered. {why}".strip()


def send_trial(urls: Iterable[str], schedule: Schedule) -> None:
    first = schedule.timing.next_in_words(1)[0]
    body = f"The outcome and report of {schedule.name} will come here. It is next due on {first}."
    send(urls, f"{schedule.name}: a test of its notice", body)


def announce(execution: "Execution") -> None:
    """Send a firing's outcome and report, and record whether that worked."""
    from squadlab.scheduling.page import in_words, page

    record = execution.record
    urls = environment.vault().notify.get(record.firing.schedule) if record.firing else None
    if not urls:
        return
    try:
        report = page(execution, transcripts=record.order.transcripts, code=record.order.code)
    except Exception:  # The outcome says so, and is worth sending alone.
        report = None
    try:
        send(urls, *in_words(execution), report, ok=record.status == "succeeded")
    except ScheduleError as error:
        execution.update(notice=str(error))
    else:
        execution.update(notice=SENT)
