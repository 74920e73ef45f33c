"""The only way out of a sandbox: an HTTP proxy that asks before each connection."""

import asyncio
import base64
import contextlib
import re
import socket
import urllib.request
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from squadlab.values.addresses import reach

_HOST = re.compile(r"[a-z0-9_.:-]{1,253}")
_NOT_FORWARDED = ("host:", "connection:", "keep-alive:", "proxy-")
_MAX_CONNECTIONS = 128
_CONNECT_SECONDS = 30

_Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class _RefusedError(Exception):
    """The status and the reason to answer with."""


@dataclass(frozen=True)
class _Request:
    method: str
    url: SplitResult
    host: str
    port: int
    headers: list[str]

    @property
    def is_tunnel(self) -> bool:
        return self.method == "CONNECT"

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == 80 and not self.is_tunnel else f"{host}:{self.port}"

    def head(self, upstream: SplitResult | None) -> bytes:
        target = (self.url.path or "/") + (f"?{self.url.query}" if self.url.query else "")
        if upstream:
            target = self.authority if self.is_tunnel else f"http://{self.authority}{target}"
        lines = [f"{self.method} {target} HTTP/1.1", f"Host: {self.authority}"]
        if not self.is_tunnel:
            lines += [line for line in self.headers if not line.lower().startswith(_NOT_FORWARDED)]
            lines.append("Connection: close")
        if upstream and upstream.username:
            login = unquote(f"{upstream.username}:{upstream.password or ''}").encode()
            lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
        return "\r\n".join([*lines, "", ""]).encode("latin-1")


class Proxy:
    def __init__(
        self,
        listener: socket.socket,
        permit: Callable[[str], Awaitable[bool]],
        tell: Callable[[str], None],
    ) -> None:
        self._listener = listener
        self._permit = permit
        self._tell = tell
        self._free = asyncio.Semaphore(_MAX_CONNECTIONS)
        listener.setblocking(False)
        self._tasks = {asyncio.create_task(self._accept())}

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._listener.close()

    async def _accept(self) -> None:
        while await self._free.acquire():
            connection, _ = await asyncio.get_running_loop().sock_accept(self._listener)
            task = asyncio.create_task(self._serve(connection))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
            task.add_done_callback(lambda _: self._free.release())

    async def _serve(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection)
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            try:
                request = await _read_request(reader)
                await self._ask(request.host)
                await _relay(request, (reader, writer))
            except _RefusedError as refusal:
                status, reason = refusal.args
                self._tell(reason)
                head = f"HTTP/1.1 {status} {reason}\r\nContent-Length: {len(reason.encode())}"
                writer.write(f"{head}\r\nConnection: close\r\n\r\n{reason}".encode())

    async def _ask(self, host: str) -> None:
        try:
            permitted = await self._permit(host)
        except Exception as error:
            reason = f"Asking for network access to {host} failed with {type(error).__name__}."
            raise _RefusedError(403, reason) from error
        if not permitted:
            reason = f'Network access to {host} was refused. allow=["{host}"] grants it.'
            raise _RefusedError(403, reason)


async def _read_request(reader: asyncio.StreamReader) -> _Request:
    try:
        first, *headers = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")[:-4].split("\r\n")
        method, target, _ = first.split(" ")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        host = (url.hostname or "").removesuffix(".")
        plain = not any("\n" in line or "\r" in line for line in (first, *headers))
        if plain and _HOST.fullmatch(host) and (method == "CONNECT" or url.scheme == "http"):
            return _Request(method, url, host, url.port or 80, headers)
    except (ValueError, asyncio.LimitOverrunError):
        pass
    raise _RefusedError(400, "The sandbox's proxy takes only CONNECT and http:// requests.")


async def _relay(request: _Request, client: _Stream) -> None:
    upstream = _users_proxy(request)
    # The user's proxy would take a second request on this connection to any host.
    limit = _body_length(request) if upstream and not request.is_tunnel else None
    reader, writer = await _connect(request, upstream)
    with contextlib.closing(writer):
        if upstream or not request.is_tunnel:
            writer.write(request.head(upstream))
        if request.is_tunnel:
            if upstream:
                await _await_tunnel(request, reader)
            client[1].write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        sending = asyncio.create_task(_copy(client[0], writer, limit))
        try:
            await _copy(reader, client[1], None)
        finally:
            sending.cancel()


def _users_proxy(request: _Request) -> SplitResult | None:
    address = urllib.request.getproxies().get("https" if request.is_tunnel else "http")
    if not address or urllib.request.proxy_bypass(request.host):
        return None
    return urlsplit(address if "://" in address else f"http://{address}")


def _body_length(request: _Request) -> int:
    fields = [line.lower().partition(":") for line in request.headers]
    sizes = [size for name, _, size in fields if name in ("content-length", "transfer-encoding")]
    if len(sizes) > 1 or not all(size.strip().isdecimal() for size in sizes):
        raise _RefusedError(411, "A request through your proxy needs one Content-Length.")
    return int(sizes[0]) if sizes else 0


async def _await_tunnel(request: _Request, reader: asyncio.StreamReader) -> None:
    if (await reader.readuntil(b"\r\n\r\n")).split()[1:2] != [b"200"]:
        raise _RefusedError(502, f"Your own proxy refused to connect to {request.host}.")


async def _connect(request: _Request, upstream: SplitResult | None) -> _Stream:
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            if upstream:
                secure = upstream.scheme == "https"
                port = upstream.port or (443 if secure else 80)
                return await asyncio.open_connection(upstream.hostname, port, ssl=secure)
            *others, last = await _addresses(request.host)
            for address in others:
                with contextlib.suppress(OSError):
                    return await asyncio.wait_for(asyncio.open_connection(address, request.port), 5)
            return await asyncio.open_connection(last, request.port)
    except (OSError, ValueError) as error:
        reason = f"{request.authority} could not be reached ({type(error).__name__})."
        raise _RefusedError(502, reason) from error


async def _addresses(host: str) -> list[str]:
    """A grant for a name is not a grant for this machine, wherever the name points."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    for text in addresses:
        if (kind := reach(text)) in ("local", "metadata") and host not in (text, "localhost"):
            raise _RefusedError(403, f"{host} points at the {kind} address {text}.")
    return addresses


async def _copy(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, limit: int | None
) -> None:
    with contextlib.suppress(OSError):
        while data := await reader.read(1 << 16 if limit is None else min(limit, 1 << 16)):
            writer.write(data)
            await writer.drain()
            limit = limit and limit - len(data)
        if limit is None and writer.can_write_eof():
            writer.write_eof()
