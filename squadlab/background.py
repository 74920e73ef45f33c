"""The one event loop, on its own thread, so that a notebook's loop is never touched."""

import asyncio
import atexit
import concurrent.futures
import contextlib
import functools
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

_starting = threading.Lock()
_closers: list[Callable[[], Awaitable[object]]] = []


@functools.cache
def _started_loop() -> asyncio.AbstractEventLoop:
    started = asyncio.new_event_loop()
    threading.Thread(target=started.run_forever, name="squadlab", daemon=True).start()
    return started


def loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _started_loop()


def submit(work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
    """Start `work` on the loop, from any thread."""
    return asyncio.run_coroutine_threadsafe(work, loop())


def block_on(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` on the loop and wait for it. An interrupt cancels it."""
    future = submit(work)
    try:
        while not concurrent.futures.wait([future], timeout=0.1).done:
            pass  # Short waits let an interrupt through on every platform.
        return future.result()
    finally:
        future.cancel()


def in_own_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Awaitable[T]:
    """Call something that may block for good. Cancelling abandons it, and so does exiting."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            # SystemExit would stop the loop that awaits it, and a future refuses StopIteration.
            plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
            future.set_exception(error if plain else RuntimeError(repr(error)))

    threading.Thread(target=work, name="squadlab-call", daemon=True).start()
    return asyncio.wrap_future(future)


async def finish(work: Awaitable[T]) -> T:
    """Await `work` to its end. A cancellation takes effect only after that."""
    future = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        while not future.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        if not future.cancelled():
            future.exception()  # Marks it as seen: the cancellation is the news.
        raise


@contextlib.asynccontextmanager
async def alongside(work: Coroutine[Any, Any, T]) -> AsyncIterator[asyncio.Task[T]]:
    """A task that lives no longer than the block. Only who awaits it sees its error."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await finish(asyncio.gather(task, return_exceptions=True))


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call something that blocks briefly and must not be left half done, such as git."""
    return await finish(asyncio.to_thread(function, *args, **kwargs))


def at_exit(close: Callable[[], Awaitable[object]]) -> None:
    """Await `close()` on the loop when Python exits."""
    _closers.append(close)


async def _close_all() -> None:
    await asyncio.gather(*(close() for close in _closers), return_exceptions=True)


@atexit.register
def _shut_down() -> None:
    if _closers:
        concurrent.futures.wait([submit(_close_all())], timeout=5)


if hasattr(os, "register_at_fork"):  # A forked child inherits the loop but not its thread.
    os.register_at_fork(after_in_child=_started_loop.cache_clear)
    os.register_at_fork(after_in_child=_closers.clear)
