"""Work that must not be left half done."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def to_the_end(work: Awaitable[T]) -> T:
    """A cancellation, however often it comes, takes effect only once `work` has ended."""
    running = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(running)
    finally:
        while not running.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([running])
        if not running.cancelled():
            running.exception()  # nobody may be left to hear of it


async def in_thread(work: Callable[[], T]) -> T:
    """A thread cannot be cancelled, so what it uses must stay ours until it has ended."""
    return await to_the_end(asyncio.to_thread(work))
