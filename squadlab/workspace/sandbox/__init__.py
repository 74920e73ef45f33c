"""Runs commands against a worktree's code, confined to that worktree."""

from squadlab.workspace.sandbox.commands import Outcome, Sandbox
from squadlab.workspace.sandbox.environment import Environment, find_environment, find_python
from squadlab.workspace.sandbox.process import Process
from squadlab.workspace.sandbox.support import confinement, require_sandbox

__all__ = [
    "Environment",
    "Outcome",
    "Process",
    "Sandbox",
    "confinement",
    "find_environment",
    "find_python",
    "require_sandbox",
]
