"""Crossings between plain code and async code."""

import asyncio
import contextlib
import contextvars
import inspect
import queue
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


async def call(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Await an async function, or run a plain one in a thread."""
    bound = partial(function, *arguments, **keywords)
    value = bound() if inspect.iscoroutinefunction(function) else await _in_thread(bound)
    return await value if inspect.isawaitable(value) else value


async def _in_thread(function: Callable[[], T]) -> T:
    """Not asyncio.to_thread, whose pool is small, and holds up the exit for a call that hangs."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    values: list[T] = []
    errors: list[BaseException] = []

    def work() -> None:
        try:
            values.append(function())
        except BaseException as error:
            errors.append(error)
        with contextlib.suppress(RuntimeError):  # The loop has closed: nobody waits any more.
            loop.call_soon_threadsafe(ended.set)

    _start(work)
    await ended.wait()
    if errors:
        raise errors[0]
    return values[0]


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Block until it ends, whether or not this thread has a running loop. Ctrl-C cancels it."""

    async def once() -> AsyncGenerator[T, None]:
        yield await work

    if _loop_is_running():
        (value,) = iterate(once())
        return value
    # With a factory, the thread's current loop is left as it is.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(work)


def iterate(source: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """Its items, made in a thread that goes on while the reader is busy. Closing cancels it."""
    items = queue.SimpleQueue[tuple[T] | BaseException | None]()
    loop = asyncio.new_event_loop()

    async def pump() -> None:
        async with contextlib.aclosing(source):
            async for item in source:
                items.put((item,))

    def work() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.get_loop().run_until_complete(task)
        except BaseException as error:
            items.put(error)
        else:
            items.put(None)

    task = loop.create_task(pump())
    thread = _start(work)
    try:
        while (item := items.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item[0]
    finally:
        with contextlib.suppress(RuntimeError):  # It has ended, and its loop with it.
            loop.call_soon_threadsafe(task.cancel)
        if not sys.is_finalizing():  # By then the thread is frozen.
            thread.join()


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
    thread.start()
    return thread


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
