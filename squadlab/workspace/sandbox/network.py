"""The network that one sandbox's commands share."""

from __future__ import annotations

import os
import socket
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from squadlab.workspace.sandbox.launcher import Order
    from squadlab.workspace.sandbox.proxy import Proxy

Permit = Callable[[str], Awaitable[bool]]

_PORT_IN_NAMESPACE = 61080  # Above the range from which Linux picks free ports.


class Network:
    def __init__(self, permit: Permit | None, tell: Callable[[str], None]) -> None:
        self._permit = permit
        self._tell = tell
        self._namespaces: list[int] = []
        self._proxy: Proxy | None = None
        self._port = _PORT_IN_NAMESPACE

    def join(self, order: Order) -> None:
        if order["online"] or order["confinement"] == "none":
            return
        order["network"] = self._namespaces
        if self._permit:
            if order["confinement"] == "nono" and not self._proxy:
                self._serve(socket.create_server(("127.0.0.1", 0)))
            order["proxy_port"] = self._port
            order["variables"] = order["variables"] | _proxy_variables(self._port)

    def keep(self, descriptors: list[int]) -> None:
        """Hold what the first command made: open descriptors keep namespaces alive."""
        self._namespaces = self._namespaces or descriptors[:2]
        for listener in descriptors[2:]:
            self._serve(socket.socket(fileno=listener))

    async def close(self) -> None:
        while self._namespaces:
            os.close(self._namespaces.pop())
        proxy, self._proxy = self._proxy, None
        if proxy:
            await proxy.close()

    def _serve(self, listener: socket.socket) -> None:
        from squadlab.workspace.sandbox.proxy import Proxy

        assert self._permit
        self._port = listener.getsockname()[1]
        self._proxy = Proxy(listener, self._permit, self._tell)


def _proxy_variables(port: int) -> dict[str, str]:
    address = f"http://127.0.0.1:{port}"
    upper = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": "localhost,127.0.0.1,::1"}
    lower = {name.lower(): value for name, value in upper.items()}
    return upper | lower | {"NODE_USE_ENV_PROXY": "1"}
