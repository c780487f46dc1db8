"""Calls a function that may block, or may be a coroutine function, without holding up the loop."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


async def call(function: Callable[..., Any], *arguments: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    result = await in_thread(function, *arguments)
    return await result if inspect.isawaitable(result) else result


def in_thread(function: Callable[..., Any], *arguments: Any) -> asyncio.Future[Any]:
    """Not in an executor, which would wait at exit for a function that has timed out."""
    outcome = Future[Any]()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function(*arguments))
        except StopIteration as error:  # A future refuses it, and would then never end.
            outcome.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return asyncio.wrap_future(outcome)
