"""Every error that squadlab raises on purpose."""


class SquadlabError(Exception):
    """The root of the tree."""


class InvalidValueError(SquadlabError, ValueError):
    """An argument or a stored value is not acceptable."""


class RunError(SquadlabError):
    """A run is unknown, cannot start, or is in no state to do what was asked."""


class JournalError(SquadlabError):
    """A run's journal cannot be read or written."""


class WorkspaceError(SquadlabError):
    """Git or the file system refused a step."""


class ConflictError(WorkspaceError):
    """A result clashes with the project as it is now. Nothing was written."""


class SandboxError(SquadlabError):
    """A command cannot be started in confinement."""


class ToolError(SquadlabError):
    """A tool call is refused or fails. The agent reads the message and goes on."""


class ProviderError(SquadlabError):
    """A model call failed."""


class ContextOverflowError(ProviderError):
    """The conversation no longer fits the model's context window."""
