"""Numbers and long texts, put briefly."""

from squadlab.values.conversation import ToolCall


def status(name: str) -> str:
    """A run's status, as every view spells it."""
    return {"waiting": "Needs you", "ready": "Ready for review"}.get(name, name.capitalize())


def duration(seconds: float) -> str:
    if round(seconds, 1) < 10:
        return f"{round(seconds, 2 if seconds < 1 else 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    units = ((hours, "h"), (minutes, "m"), (0 if hours else rest, "s"))
    return " ".join(f"{amount}{unit}" for amount, unit in units if amount)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def line(text: str, limit: int = 120) -> str:
    """The start of a text, on one line."""
    flat = " ".join(text[: limit * 4].split())
    return flat if len(flat) <= limit else flat[:limit].rsplit(" ", 1)[0] + "…"


def clipped(text: str, limit: int) -> str:
    """The start and the end of a long text. Cuts fall on spaces, so a key is whole or gone."""
    if len(text) <= limit:
        return text
    head = "".join(text[: limit // 2].rsplit(None, 1)[:1])
    tail = "".join(text[-limit // 2 :].split(None, 1)[-1:])
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out …]\n{tail}"


def spelled_out(text: str) -> str:
    """With every character visible, so that a command reads as it will run."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def tool_call(call: ToolCall) -> str:
    """Such as `read_file calc.py`."""
    texts = (value for value in call.arguments.values() if isinstance(value, str))
    return line(f"{call.name} {call.arguments.get('path') or next(texts, '')}", 100)
