"""One task, from its first call to its end: build, commit, check, review, and again."""

import re
from contextlib import suppress

from squadlab.background import finish, in_thread
from squadlab.engine import prompts
from squadlab.engine.checks import check
from squadlab.engine.context import Engine
from squadlab.engine.review import review
from squadlab.engine.turn import DISK_FULL, Turn
from squadlab.errors import GaveUpError, ProviderError, ToolError, WorkspaceError
from squadlab.journal.events import Committed, Noted, Opened, SentBack, TaskEnded, TaskStarted
from squadlab.journal.state import TaskState, task_conversation
from squadlab.tools.desk import Desk
from squadlab.tools.excerpt import with_reasons
from squadlab.workspace.exclusions import IGNORED
from squadlab.workspace.repository import branch_name

_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


class Assignment:
    def __init__(self, engine: Engine, task: TaskState, whole: bool) -> None:
        """`whole`: the task's result is a finished piece of work, not a part of one."""
        self.engine, self.state, self.task, self.whole = engine, engine.state, task, whole
        self.id = task.task.id
        self.agent = engine.agents[task.task.agent]
        self.conversation = task_conversation(self.id)
        self.answer = ""

    async def carry_out(self) -> None:
        engine = self.engine
        with engine.lane(self.agent.name) as lane:
            commit = await self._start(lane)
            own = self.agent.needs_worktree
            at = engine.own_desk(commit, self.conversation) if own else engine.reading_desk(commit)
            async with at as desk:
                await self._open(lane, desk)
                engine.record(await self._work(desk))

    async def _start(self, lane: str) -> str:
        task = self.task
        parents, base, conflicts = task.parents, task.base, task.conflicts
        if base is None:
            parents = self._parents()
            base = parents[0]
            if len(parents) > 1:
                merge = await in_thread(self.engine.site.repository.merge, parents, "Merge parts")
                base, conflicts = merge.commit, merge.conflicts
        self.engine.record(
            TaskStarted(task=self.id, lane=lane, parents=parents, base=base, conflicts=conflicts)
        )
        return task.commit or base

    def _parents(self) -> tuple[str, ...]:
        state, found = self.state, [self.state.head]
        for name in self.task.task.after:
            needed = state.tasks.get(name)
            found += needed.outputs if needed else [state.results[name].change.commit]
        return tuple(dict.fromkeys(found))

    async def _open(self, lane: str, desk: Desk) -> None:
        if self.conversation in self.state.conversations:
            return
        files = await self.engine.site.files(desk.commit)
        notes = await self.engine.recollection(self.agent)
        prompt = prompts.task_opening(self.state, self.task, files)
        self.engine.record(
            Opened(
                conversation=self.conversation,
                purpose="task",
                agent=self.agent.name,
                lane=lane,
                task=self.id,
                system=prompts.system(self.agent, self.state.team, notes=notes),
                prompt=prompt,
            )
        )

    async def _work(self, desk: Desk) -> TaskEnded:
        try:
            while objection := await self._build_and_judge(desk):
                if self.task.round >= self.state.team.max_rounds:
                    return self._ending(f"No rounds were left. {objection}")
                self.engine.record(SentBack(task=self.id, text=objection))
        except (GaveUpError, ProviderError) as error:
            if self.task.commit:
                await check(self.engine, desk, self.id)
            return self._ending(str(error))
        return self._ending(None)

    def _ending(self, error: str | None) -> TaskEnded:
        return TaskEnded(
            task=self.id,
            status="failed" if error else "done",
            answer=self.answer,
            error=error,
        )

    async def _build_and_judge(self, desk: Desk) -> str | None:
        """What must change, or `None` if the work stands."""
        await self._build(desk)
        if not self.agent.needs_worktree:
            return None
        if self.task.conflicts and (
            marked := await in_thread(self._still_conflicting, desk.commit)
        ):
            return f"Conflict markers are still in: {', '.join(marked)}. Resolve them."
        # A part may well fail alone, and some members are there to look rather than to fix.
        gated = self.whole and (self.task.commit or self.agent.role == "developer")
        if self.task.commit or gated:
            passed = await check(self.engine, desk, self.id)
            if gated and passed is False:
                return prompts.check_failed(self.state, desk.commit)
        if self.state.team.reviewers:
            await desk.undo_check()
        return await review(self.engine, self.task, desk, self.answer)

    async def _build(self, desk: Desk) -> None:
        async def checkpoint() -> None:
            if not desk.processes:
                await self._save(desk)

        await desk.undo_check()
        turn = Turn(
            self.engine, self.conversation, desk, self.engine.tools[self.agent.name], checkpoint
        )
        for call in list(self.task.unsaved):  # Its process died before they were committed.
            try:
                await turn.tools[call.name].action(turn, **turn.tools[call.name].arguments(call))
            except (ToolError, OSError) as error:
                if getattr(error, "errno", None) in DISK_FULL:
                    raise
        try:
            self.answer = await turn.take()
        finally:
            if self.agent.needs_worktree:  # Also when it fails or is stopped: work is kept.
                await finish(self._wrap_up(desk))

    async def _wrap_up(self, desk: Desk) -> None:
        await desk.stop_processes()
        await self._save(desk)
        if lost := desk.left_behind:
            text = f"Made in task {self.id}, but not kept: {with_reasons(lost)}"
            if all(note.text != text for note in self.state.notes):
                self.engine.record(Noted(text=text, warning=set(lost.values()) != {IGNORED}))

    async def _save(self, desk: Desk) -> None:
        task = self.task
        subject = task.task.text.splitlines()[0][:72]
        commit = await desk.save(f"{subject}\n\nBy {self.agent.name}, in run {self.state.id}.")
        if commit != (task.commit or task.base) or task.unsaved:
            branch = branch_name(self.state.id, self.id)
            change = await self.engine.site.publish(branch, commit)
            self.engine.record(Committed(task=self.id, branch=branch, change=change))

    def _still_conflicting(self, commit: str) -> list[str]:
        def is_marked(path: str) -> bool:
            with suppress(WorkspaceError):  # Deleting the file resolves it too.
                return bool(_MARKER.search(self.engine.site.repository.read(commit, path)))
            return False

        return [path for path in self.task.conflicts if is_marked(path)]
