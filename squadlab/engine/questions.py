"""Questions to the user, and the approvals that are made of them."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from squadlab import background
from squadlab.errors import InvalidValueError, RunError
from squadlab.journal.events import Answered, Asked, Noted, QuestionKind
from squadlab.journal.log import Journal
from squadlab.values.task import Task

ALLOW_ONCE, ALLOW_RUN, DENY = "Allow once", "Allow for this run", "Deny"
_YES = {"y", "yes", "ok", "okay", "allow", "approve", "approved", ALLOW_ONCE.lower()}


def is_yes(answer: str) -> bool:
    return answer.strip(" .!").lower() in _YES


class Questions:
    def __init__(self, journal: Journal, attended: bool) -> None:
        self.attended = attended
        self.stopping = False
        self._journal = journal
        self._waiting: dict[str, asyncio.Event] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._refused: set[str] = set()

    async def ask(
        self,
        key: str,
        kind: QuestionKind,
        text: str,
        options: Sequence[str] = (),
        conversation: str | None = None,
        tasks: tuple[Task, ...] = (),
    ) -> str | None:
        """The user's answer, or `None` at once if the run is unattended."""
        journal, state = self._journal, self._journal.state
        before = state.questions.get(key)
        if before and not before.withdrawn:
            return before.answer
        name = before.id if before else f"q{state.asked + 1}"
        self._waiting[name] = answered = asyncio.Event()
        asked = Asked(
            id=name,
            key=key,
            kind=kind,
            text=text,
            options=(*options,),
            conversation=conversation,
            tasks=tasks,
        )
        try:
            with journal.lock:
                journal.append(asked)
                if not self.attended:
                    journal.append(Answered(id=name, answer=None))
                    return None
            await answered.wait()
            return state.questions[key].answer
        finally:
            with journal.lock:
                del self._waiting[name]
                if not self.stopping and any(q.id == name for q in state.open_questions):
                    journal.append(Answered(id=name, answer=None, withdrawn=True))

    def answer(self, name: str, answer: str | None) -> None:
        """From any thread. `None` says that there is no way to answer."""
        if answer is not None and not (isinstance(answer, str) and answer.strip()):
            raise InvalidValueError(f"An answer is some text, not {answer!r}.")
        with self._journal.lock:
            waiting = [question.id for question in self._journal.state.open_questions]
            if name not in waiting or name not in self._waiting:
                raise RunError(
                    f"No question {name!r} is open. Open: {', '.join(waiting) or 'none'}"
                )
            self._journal.append(Answered(id=name, answer=answer and answer.strip()))
            background.loop().call_soon_threadsafe(self._waiting[name].set)

    async def approve(self, subject: str, text: str, conversation: str | None = None) -> str | None:
        """`None` if the use of a tool or host is allowed. If not, why."""
        state = self._journal.state
        async with self._turns[subject]:
            if state.options.allow.covers(subject) or self._allowed_for_the_run(subject):
                return None
            key, options = f"allow:{subject}:{state.asked}", (ALLOW_ONCE, ALLOW_RUN, DENY)
            answer = await self.ask(key, "approval", text, options, conversation)
        if answer is None:
            return self._refuse_unattended(subject)
        allowed = is_yes(answer) or answer.lower() == ALLOW_RUN.lower()
        return None if allowed else f"The user did not allow this. Their answer: {answer}"

    def _allowed_for_the_run(self, subject: str) -> bool:
        return any(
            key.startswith(f"allow:{subject}:") and (q.answer or "").lower() == ALLOW_RUN.lower()
            for key, q in self._journal.state.questions.items()
        )

    def _refuse_unattended(self, subject: str) -> str:
        if subject not in self._refused:
            self._refused.add(subject)
            note = f"Refused {subject}: it needs approval, and nobody was there to give it."
            self._journal.append(Noted(text=f"{note} allow=[{subject!r}] grants it.", warning=True))
        return "This needs the user's approval, and nobody is here to give it. Do without it."
