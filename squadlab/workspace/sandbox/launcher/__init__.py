"""The program that confines one command and outlives it.

It starts for every command, as a top-level package under `python -I -S`. So it imports nothing of
squadlab and nothing slow: `_signal` and `_socket` stand in for their wrappers.

Its standard input is a socket. It reads an `Order` there, answers READY or FAILED, and later
sends the exit code. When the socket closes, it kills the command and all that it started.
"""

READY = b"+"
FAILED = b"!"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, TypedDict

    Confinement = Literal["namespaces", "nono", "none"]
    Mode = Literal["read", "write", "hide"]
    Mount = tuple[str, str, Mode]
    """Where the command sees it, what it sees there, and how. Parents come first."""

    class Order(TypedDict):
        confinement: Confinement
        arguments: list[str]
        folder: str
        variables: dict[str, str]
        mounts: list[Mount]
        links: dict[str, str]
        online: bool
        proxy_port: int | None
        network: list[int]
        """Descriptors of the user and network namespaces to join, or none to make new ones."""
        max_processes: int
        max_file_bytes: int
