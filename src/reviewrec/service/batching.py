"""These queues take work off the event loop, one thread each, so that slow work never holds up quick work."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from contextvars import copy_context
from functools import partial
from typing import Any, Generic, TypeVar

from reviewrec.errors import StorageError
from reviewrec.service import limits

R = TypeVar("R")
Outcomes = list[Any]
"""Each request has a result, or the exception to raise in its place."""

_BUSY_BATCH_SIZE, _LINGER_SECONDS = 4, 0.002


class Overloaded(Exception):
    """Too many requests are waiting."""


class MicroBatcher(Generic[R]):
    """A micro-batcher handles together the requests that arrive while its thread is busy.

    A model call costs nearly the same for one pair as for a hundred, and a commit for one review as for many.
    So under load the batcher lingers between calls, until as many requests are waiting as were under way. A
    lone request never waits. Each batch awaits ``before``, which is told whether the batcher is under load.

    Attributes:
        requests: How many have been submitted.
    """

    def __init__(
        self,
        thread: Executor,
        handler: Callable[[list[R]], Outcomes],
        max_batch_size: int,
        before: Callable[[bool], Awaitable[None]] | None = None,
    ) -> None:
        self._thread, self._handler, self._before = thread, handler, before
        self._max_batch_size = max_batch_size
        self._waiting: list[tuple[R, asyncio.Future[Any]]] = []
        self._worker: asyncio.Task[None] | None = None
        self._expected, self._all_here = 0, asyncio.Event()
        self.requests = 0

    @property
    def busy(self) -> bool:
        """Tell whether any request is waiting or being handled."""
        return self._worker is not None

    async def submit(self, request: R) -> Any:
        """Queue a request and wait for its result. Raises ``Overloaded`` if the queue is full."""
        if len(self._waiting) >= limits.WAITING:
            raise Overloaded
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        self.requests += 1
        if len(self._waiting) >= self._expected:
            self._all_here.set()
        self._worker = self._worker or asyncio.create_task(self._work())
        return await future

    async def _work(self) -> None:
        while batch := self._waiting[: self._max_batch_size]:
            del self._waiting[: self._max_batch_size]
            requests = [request for request, _ in batch]
            try:
                if self._before:
                    await self._before(len(batch) >= _BUSY_BATCH_SIZE)
                outcomes = await asyncio.wrap_future(self._thread.submit(self._handler, requests))
            except BaseException as error:  # a panic in Polars is no Exception, and must not end the loop
                if isinstance(error, asyncio.CancelledError):
                    raise
                outcomes = [error] * len(batch)
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if not future.cancelled():
                    (future.set_exception if isinstance(outcome, BaseException) else future.set_result)(
                        outcome
                    )
            if _BUSY_BATCH_SIZE <= (callers := len(batch) + len(self._waiting)) < self._max_batch_size:
                await self._linger(callers)
        self._worker = None

    async def _linger(self, callers: int) -> None:
        """Wait a moment, or until so many requests are waiting."""
        self._expected = callers
        self._all_here.clear()
        timer = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._all_here.set)
        await self._all_here.wait()
        timer.cancel()


class _SerialQueue(MicroBatcher[Callable[[], Any]]):
    async def submit(self, request: Callable[[], Any]) -> Any:
        return await super().submit(partial(copy_context().run, request))


def serial_queue(thread: Executor) -> MicroBatcher[Callable[[], Any]]:
    """Make a queue that runs functions one after another, each in the context of its request."""
    return _SerialQueue(thread, lambda functions: [functions[0]()], max_batch_size=1)


def isolating_failures(handler: Callable[[list[R]], Outcomes], requests: list[R]) -> Outcomes:
    """Handle a batch. If it fails, retry one by one, so that a bad request fails alone."""
    try:
        return handler(requests)
    except StorageError as error:
        return [error] * len(requests)
    except Exception as error:
        return [error] if len(requests) == 1 else [isolating_failures(handler, [one])[0] for one in requests]
