"""Requests to one tracker. Every address is built on the site's own, so its token stays there."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

import aiohttp
import httpx

from squadlab.connect.trackers.sites import Site
from squadlab.errors import InvalidValueError, TrackerError
from squadlab.providers import transport

SECONDS = 60.0
LONGEST_WAIT = 60.0
"""A rate limit that lifts later than this is an error."""
PAUSES = (0.5, 2.0, 5.0)
PAGE = 100
MAX_PAGES = 50

_GITHUB = {"accept": "application/vnd.github+json", "x-github-api-version": "2022-11-28"}


class Api:
    def __init__(self, site: Site, subject: str) -> None:
        """`subject` is what errors say that the requests were about."""
        self.site, self._subject = site, subject

    async def get(self, path: str, **query: str | int) -> Any:
        return (await self._exchange("GET", path, query)).json()

    async def send(self, method: str, path: str, **body: Any) -> Any:
        return (await self._exchange(method, path, {}, body)).json()

    async def listing(self, path: str, **query: str | int) -> list[Any]:
        """Every page, for as long as the Link header says that there is another."""
        items = []
        for page in self.pages():
            response = await self._exchange("GET", path, query | {"per_page": PAGE, "page": page})
            items += response.json()
            if "next" not in response.links:
                break
        return items

    def pages(self) -> Iterator[int]:
        yield from range(1, MAX_PAGES + 1)
        raise TrackerError(
            f"{self._subject} has more than {MAX_PAGES} pages of comments or events."
        )

    async def graphql(self, query: str, **variables: Any) -> Any:
        answer = await self.send("POST", "/graphql", query=query, variables=variables)
        if answer.get("errors"):
            raise self._refusal(400, _said(answer))
        return answer["data"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """Blame the server for an answer of another shape than its vendor describes."""
        misread = isinstance(error, LookupError | TypeError | AttributeError | ValueError)
        if misread and not isinstance(error, InvalidValueError):
            raise TrackerError(
                f"{self.site.api} did not answer about {self._subject} as {self.site.tracker} "
                f"does ({type(error).__name__}). Check the address, and any proxy or sign-in page."
            ) from error

    async def _exchange(
        self, method: str, path: str, query: Mapping[str, str | int], body: Any = None
    ) -> httpx.Response:
        url = httpx.URL(self._base(path) + path, params=query)
        reads = method == "GET" or path == "/graphql"
        for pause in (*PAUSES, None):
            response = await self._once(method, url, body)
            if response.is_success:
                return response
            wait = _rate_limit(response)
            if pause is None:
                break
            if moved := _moved(response, reads):
                url = moved
            elif wait is not None and wait <= LONGEST_WAIT:
                await asyncio.sleep(max(wait, pause))
            elif reads and response.is_server_error:
                await asyncio.sleep(pause)
            else:
                break
        raise self._refusal(response.status_code, _said(_json(response)), wait)

    def _base(self, path: str) -> str:
        """GitHub Enterprise Server has REST under /api/v3, and GraphQL beside it."""
        return self.site.api.removesuffix("/v3") if path == "/graphql" else self.site.api

    async def _once(self, method: str, url: httpx.URL, body: Any) -> httpx.Response:
        headers = {"accept": "application/json", "user-agent": "squadlab"}
        headers |= _GITHUB if self.site.tracker == "GitHub" else {}
        if authorization := self.site.authorization:
            headers["authorization"] = authorization
        request = httpx.Request(method, url, headers=headers, json=body)
        try:
            async with asyncio.timeout(SECONDS):
                return await transport.client(asyncio.get_running_loop()).send(request)
        except (httpx.HTTPError, aiohttp.ClientError, TimeoutError) as error:
            raise TrackerError(
                f"{self.site.api} did not answer about {self._subject} ({type(error).__name__}). "
                "Check the network, and try again."
            ) from None

    def _refusal(self, status: int, said: str, wait: float | None = None) -> TrackerError:
        site = self.site
        if site.tracker == "Linear" and said.startswith("Entity not found"):
            status = 404
        said = said.replace(site.token, "***") if site.token else said
        error = TrackerError(
            f"{site.tracker} answered {status} about {self._subject}"
            f"{f' ({said[:300]})' if said else ''}. {_advice(site, status, wait)}".strip()
        )
        error.status = status if wait is None else 429
        return error


def _advice(site: Site, status: int, wait: float | None) -> str:
    variable = site.token_variable
    if wait is not None:
        when = f"in {max(round(wait / 60), 1)} min" if wait else "later"
        higher = "" if site.token else f", or set {variable} for a higher limit"
        return f"That is its rate limit: try again {when}{higher}."
    if status in (401, 403, 404) and not site.token:
        return f"Check the address. If it is private, set {variable}."
    email = " Jira Cloud also needs JIRA_EMAIL." if site.tracker == "Jira" else ""
    return {
        401: f"It does not accept the token in {variable}: replace it.{email}",
        403: f"The token in {variable} lacks the permission.",
        404: f"Check the address, and that the token in {variable} can see it.",
    }.get(status, "It has moved: give its new address." if 300 <= status < 400 else "")


def _moved(response: httpx.Response, reads: bool) -> httpx.URL | None:
    """Where a renamed repository or a transferred issue is now, if that is on the same server."""
    if not response.has_redirect_location or not (reads or response.status_code in (307, 308)):
        return None
    old = response.request.url
    new = old.join(response.headers["location"])
    return new if (new.scheme, new.netloc) == (old.scheme, old.netloc) else None


def _rate_limit(response: httpx.Response) -> float | None:
    """The seconds until a rate limit lifts, 0 if it does not say, and `None` if this is none."""
    headers, status = response.headers, response.status_code
    spent = headers.get("x-ratelimit-remaining") == "0"
    github = status == 403 and (spent or "retry-after" in headers or "rate limit" in response.text)
    if not (status == 429 or github or (status == 400 and '"RATELIMITED"' in response.text)):
        return None
    with suppress(KeyError, ValueError):
        return float(int(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        reset = headers["x-ratelimit-reset" if spent else "ratelimit-reset"]
        return max(int(reset) - time.time(), 0)
    return 0.0


def _json(response: httpx.Response) -> Any:
    with suppress(ValueError):
        return response.json()
    return None


def _said(answer: Any) -> str:
    """The messages in any of the four vendors' error bodies."""
    if isinstance(answer, dict):
        keys = ("message", "error", "error_description", "errorMessages", "errors")
        return _said([answer.get(key) for key in keys])
    if isinstance(answer, list):
        return "; ".join(filter(None, map(_said, answer)))
    return " ".join(answer.split()) if isinstance(answer, str) else ""
