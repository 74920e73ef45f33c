"""Whether someone is there to answer, and how to ask them from a call that blocks."""

import re
import sys
import threading
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from squadlab.journal.state import Question

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def shell() -> Any:
    """The IPython shell of the kernel that this code runs in, if it runs in one."""
    ipython = sys.modules.get("IPython")
    found = ipython and ipython.get_ipython()
    return found if hasattr(found, "kernel") else None


def can_ask() -> bool:
    """True in JupyterLab and at a terminal. False under papermill, nbconvert, cron and pipes."""
    if found := shell():
        return bool(found.kernel.get_parent().get("content", {}).get("allow_stdin"))
    return bool(sys.stdin and sys.stdin.isatty())


def can_prompt() -> bool:
    return threading.current_thread() is threading.main_thread() and can_ask()


def printable(text: str) -> str:
    """Text from a model, with anything that could drive a terminal spelled out."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text.replace("\r\n", "\n"))


def prompt(question: "Question") -> str | None:
    """Ask through `input()`. `None` if the input has been closed."""
    numbered = {str(number): option for number, option in enumerate(question.options, 1)}
    lines = [f"{question.agent} asks: {question.text}"]
    lines += [f"  {number}. {option}" for number, option in numbered.items()]
    print(printable("\n".join(lines)), flush=True)
    answer = ""
    while not answer:
        try:
            answer = input(
                "A number, or your own answer: " if numbered else "Your answer: "
            ).strip()
        except EOFError:
            return None
    return answer if answer in question.options else numbered.get(answer, answer)
