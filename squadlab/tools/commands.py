"""Tools that run commands, in the sandbox."""

from squadlab.errors import ToolError
from squadlab.tools.tool import Caller, tool

MAX_TIMEOUT = 1800
MAX_PROCESSES = 8


@tool(repeatable=False, needs_approval=True)
async def run_command(
    caller: Caller, command: str, timeout: int = 120, background: bool = False
) -> str:
    """Run a shell command in the project's root. It has no input and no network."""
    desk = caller.desk
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character.")
    sandbox = await desk.sandbox()
    if not background:
        seconds = min(max(timeout, 1), MAX_TIMEOUT)
        outcome = await sandbox.run(command, seconds)
        return _told(outcome.output, outcome.exit_code, f"Stopped after {seconds} seconds")
    if len(desk.processes) >= MAX_PROCESSES:
        raise ToolError(f"{MAX_PROCESSES} processes are running already. Stop one first.")
    number = max(desk.processes, default=0) + 1
    desk.processes[number] = process = await sandbox.start(command)
    if (exit_code := await process.wait(1)) is not None:
        del desk.processes[number]
    return _told(process.output(), exit_code, f"Running as process {number}")


@tool()
async def stop_process(caller: Caller, process: int, wait: int = 0) -> str:
    """Stop a background process and get its output, first giving it `wait` seconds to end."""
    processes = caller.desk.processes
    if process not in processes:
        raise ToolError(f"There is no process {process}. Running: {list(processes) or 'none'}")
    exit_code = await processes[process].wait(min(max(wait, 0), MAX_TIMEOUT))
    await processes[process].stop()
    return _told(processes.pop(process).output(), exit_code, "Stopped")


def _told(output: str, exit_code: int | None, otherwise: str) -> str:
    ending = otherwise if exit_code is None else f"Exit code {exit_code}"
    return f"{output.rstrip()}\n[{ending}]".lstrip("\n")
