"""HTTP for all protocols: one pooled client, and bodies of a bounded size."""

import asyncio
import functools
import json
import os
import ssl
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx
from httpx_aiohttp import HttpxAiohttpClient

from squadlab import background, errors
from squadlab.providers import failures
from squadlab.providers.endpoints import Endpoint
from squadlab.providers.keys import basic_login

LARGEST_BODY = 64 * 2**20
LARGEST_ERROR = 2**16
CONNECT_SECONDS = 15.0
IDLE_SECONDS = 4.0
"""Many servers close an idle connection after five, and a request that meets the close is lost."""

_NETWORK_VARIABLES = (
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
)
_HEADERS = {"content-type": "application/json", "user-agent": "squadlab"}
_NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
)
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_clients: dict[tuple[object, ...], httpx.AsyncClient] = {}


def client(loop: asyncio.AbstractEventLoop) -> httpx.AsyncClient:
    """httpx reads the proxy and CA variables once, so a change to them needs a new client."""
    key = (loop, *map(os.environ.get, _NETWORK_VARIABLES))
    if key not in _clients:
        background.at_exit(_clients.setdefault(key, _new_client()).aclose)
    return _clients[key]


def _new_client() -> httpx.AsyncClient:
    try:
        bundle = None if os.environ.get("SSL_CERT_FILE") else os.environ.get("REQUESTS_CA_BUNDLE")
        trust = ssl.create_default_context(cafile=bundle) if bundle else httpx.create_ssl_context()
        limits = httpx.Limits(max_connections=None, keepalive_expiry=IDLE_SECONDS)
        return HttpxAiohttpClient(verify=trust, limits=limits)
    except (OSError, ValueError, httpx.InvalidURL) as error:
        variables = ", ".join(name for name in _NETWORK_VARIABLES if os.environ.get(name))
        raise errors.InvalidValueError(
            f"The proxy or CA settings cannot be used ({type(error).__name__}): check {variables}."
        ) from None


async def exchange(
    endpoint: Endpoint,
    path: str,
    headers: Mapping[str, str],
    body: Any,
    receiver: Callable[[str], Callable[[bytes], object]],
) -> None:
    """POST `body`, or GET if there is none. `receiver(content_type)` takes the answer's bytes."""
    url, common = _target(endpoint.url, path)
    request = httpx.Request(
        "GET" if body is None else "POST",
        url,
        headers={**common, **headers},
        content=None if body is None else _encode(body).encode(errors="replace"),
        extensions={"timeout": {"connect": CONNECT_SECONDS}},
    )
    try:
        response = await client(asyncio.get_running_loop()).send(request, stream=True)
        try:
            if not response.is_success:
                raise await _rejection(response)
            await _read(response, receiver(response.headers.get("content-type", "")))
        finally:
            await response.aclose()
    except (httpx.HTTPError, aiohttp.ClientError) as error:
        raise _broken(error) from None


@functools.lru_cache(maxsize=256)
def _target(base: str, path: str) -> tuple[httpx.URL, dict[str, str]]:
    parts = urlsplit(base)
    path, _, query = path.partition("?")
    url = parts._replace(
        netloc=parts.netloc.rpartition("@")[2],
        path=path,
        query="&".join(filter(None, (parts.query, query))),
    )
    login = basic_login(base)
    return httpx.URL(url.geturl()), _HEADERS | (
        {"authorization": f"Basic {login}"} if login else {}
    )


async def _read(response: httpx.Response, receive: Callable[[bytes], object]) -> None:
    size = 0
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        if size > LARGEST_BODY:
            raise errors.ProviderError(f"the reply is over {LARGEST_BODY:,} bytes long")
        receive(chunk)


async def _rejection(response: httpx.Response) -> errors.ProviderError:
    body = b""
    async for chunk in response.aiter_bytes():
        if len(body := body + chunk) > LARGEST_ERROR:
            break
    return failures.rejection(response.status_code, response.headers, body)


def _broken(error: Exception) -> errors.ProviderError:
    cause = error.__cause__ or error
    detail = str(cause) or type(cause).__name__
    if isinstance(cause, aiohttp.ClientResponseError):  # Its text has the URL, with any login.
        detail = f"{cause.status} {cause.message}"
    if not isinstance(cause, _NEVER_CONNECTED):
        return errors.CutStreamError(detail)
    unreachable = errors.UnreachableError(detail)
    unreachable.cost = 0.0
    return unreachable
