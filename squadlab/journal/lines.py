"""An event as a line of JSON, and back.

A release that adds an event or a field raises FORMAT, and goes on reading all lower ones. Nothing
unknown is skipped: a run that was resumed without one of its options could do what it must not.
"""

import json

import pydantic_core

from squadlab.journal.events import EVENTS, Event, Resumed, RunStarted

FORMAT = 1


def encode(event: Event) -> bytes:
    head = f'{{"type":"{type(event).__name__}",'.encode()
    if isinstance(event, RunStarted | Resumed):  # A later release may resume an earlier one's run.
        head += b'"format":%d,' % FORMAT
    return head + event.__pydantic_serializer__.to_json(event)[1:] + b"\n"


def decode(line: bytes) -> Event:
    fields = pydantic_core.from_json(line)
    if (version := fields.pop("format", FORMAT)) not in range(1, FORMAT + 1):
        raise ValueError(f"its format is {version}, and this squadlab reads {FORMAT}: upgrade it")
    if (name := fields.pop("type")) not in EVENTS:
        raise ValueError(f"this squadlab has no event {name!r}: upgrade it")
    return EVENTS[name].model_validate(fields)


def without_surrogates(event: Event) -> Event:
    """A model's JSON or an odd file name can hold half a character, which UTF-8 cannot."""
    text = json.dumps(event.model_dump(), ensure_ascii=False)
    return event.model_validate_json(text.encode(errors="replace"))
