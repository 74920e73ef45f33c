"""Every error that squadlab raises on purpose."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from squadlab.values.usage import Usage


class SquadlabError(Exception):
    """The root of the tree."""


class InvalidValueError(SquadlabError, ValueError):
    """An argument or a stored value is not acceptable."""


class UnknownSquadError(InvalidValueError):
    """No saved squad has that name or id. It may have been deleted."""


class RunError(SquadlabError):
    """A run is unknown, cannot start, or is in no state to do what was asked."""


class BaselineError(RunError):
    """On the project as it is, the setup fails or the check cannot start."""


class GaveUpError(SquadlabError):
    """An agent reached one of its own limits. That is a failure, never Done."""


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


class SlowSearchError(WorkspaceError, ToolError):
    """A search ran out of time, which the agent can mend."""


class ProviderError(SquadlabError):
    """A model call failed."""

    usage: "Usage | None" = None
    """What the provider reported for the failed call."""
    cost: float | None = None
    """US dollars: 0 if nothing was billed, `None` if something may have been."""
    status: int | None = None
    """The HTTP status, if the server answered with an error."""
    retry_after: float | None = None
    """The seconds that the server asked us to wait."""


class ContextOverflowError(ProviderError):
    """The conversation no longer fits the model's context window."""


class AuthError(ProviderError):
    """The provider does not accept the key."""


class UnknownModelError(ProviderError):
    """The provider has no such model, or not for this key."""


class ThrottledError(ProviderError):
    """Too many requests for now. Waiting helps."""


class QuotaError(ProviderError):
    """The account's credit or quota is spent. Waiting does not help."""


class BadRequestError(ProviderError):
    """The provider rejected the request as it stands."""


class RefusalError(ProviderError):
    """The model or a content filter declined to answer."""


class ResponseTimeoutError(ProviderError):
    """The reply did not end within its time limit."""


class ServerError(ProviderError):
    """The provider failed in a way that may pass."""


class UnreachableError(ServerError):
    """No connection could be made."""


class CutStreamError(ServerError):
    """The reply broke off before its end."""


class MalformedReplyError(ServerError):
    """The reply, or a tool call that the model tried in it, cannot be read."""


class TrackerError(SquadlabError):
    """GitHub, GitLab, Linear or Jira refused a request, or cannot be reached."""

    status: int | None = None
    """The HTTP status, if the server answered with an error."""


class CodingAgentError(ProviderError):
    """A third party's coding agent crashed, broke the protocol or gave up."""


class AgentGaveUpError(CodingAgentError):
    """The coding agent was in working order, but refused or reached a limit of its own."""


class AgentUnavailableError(CodingAgentError):
    """A coding agent is missing, signed out or turned off, or lacks the model asked for."""


class McpError(SquadlabError):
    """An MCP server cannot be reached, or is not as it was described."""


class ScheduleError(SquadlabError):
    """A schedule is unknown, or cannot be installed, fired or reported on."""
