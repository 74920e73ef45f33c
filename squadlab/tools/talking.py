"""Tools with which a member speaks."""

from squadlab.tools.tool import Caller, tool


@tool()
async def ask_user(caller: Caller, question: str, options: tuple[str, ...] = ()) -> str:
    """Ask the user for a decision that only they can make."""
    answer = await caller.ask(question, options)
    if answer is None:
        return "Nobody is here to answer. Decide for yourself, and say what you assumed."
    return f"The user answers: {answer}"


@tool(final=True)
async def mark_done(caller: Caller, report: str = "") -> str:
    """End your task. The report says what you did, or is the answer."""
    return "Noted."


@tool(final=True)
async def give_verdict(caller: Caller, approve: bool, feedback: str = "") -> str:
    """Approve the work, or send it back and say what must change."""
    return "Noted."
