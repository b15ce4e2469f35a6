"""Queues that take work off the event loop, one thread each, so that slow work never holds up quick work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import copy_context
from functools import partial
from typing import Any, Generic, TypeVar

from reviewrec.errors import StorageError
from reviewrec.service import limits

Q = TypeVar("Q")
Outcomes = list[Any]
"""For each question an answer, or the exception to raise in its place."""

_CROWD, _REST_SECONDS = 4, 0.002


class Overloaded(Exception):
    """Too many requests are waiting."""


class MicroBatcher(Generic[Q]):
    """Questions that arrive while the thread is busy are answered together.

    A model call costs nearly the same for one pair as for a hundred, and a commit for one review as for many.
    So under a crowd the lane rests for a moment between calls: the next one is larger, and meanwhile the
    other threads have the interpreter. A lone question never waits.
    """

    def __init__(self, thread: Executor, answer: Callable[[list[Q]], Outcomes], at_once: int) -> None:
        self._thread, self._answer, self._at_once = thread, answer, at_once
        self._waiting: list[tuple[Q, asyncio.Future[Any]]] = []
        self._worker: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._worker is not None

    async def ask(self, question: Q) -> Any:
        if len(self._waiting) >= limits.WAITING:
            raise Overloaded
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append((question, reply))
        self._worker = self._worker or asyncio.create_task(self._work())
        return await reply

    async def _work(self) -> None:
        while batch := self._waiting[: self._at_once]:
            del self._waiting[: self._at_once]
            questions = [question for question, _ in batch]
            try:
                outcomes = await asyncio.wrap_future(self._thread.submit(self._answer, questions))
            except BaseException as error:  # a panic in Polars is no Exception, and must not end the lane
                if isinstance(error, asyncio.CancelledError):
                    raise
                outcomes = [error] * len(batch)
            for (_, reply), outcome in zip(batch, outcomes, strict=True):
                if not reply.cancelled():
                    (reply.set_exception if isinstance(outcome, BaseException) else reply.set_result)(outcome)
            if _CROWD <= len(batch) + len(self._waiting) < self._at_once:
                await asyncio.sleep(_REST_SECONDS)
        self._worker = None


class _Calls(MicroBatcher[Callable[[], Any]]):
    async def ask(self, question: Callable[[], Any]) -> Any:
        return await super().ask(partial(copy_context().run, question))


def serial_queue(thread: Executor) -> MicroBatcher[Callable[[], Any]]:
    """A lane that runs functions one after another, each in the context of the request that asked."""
    return _Calls(thread, lambda functions: [functions[0]()], at_once=1)


def isolating_failures(answer: Callable[[list[Q]], Outcomes], questions: list[Q]) -> Outcomes:
    """If a batch fails, ask one by one, so that a bad question fails alone."""
    try:
        return answer(questions)
    except StorageError as error:
        return [error] * len(questions)
    except Exception as error:
        return [error] if len(questions) == 1 else [isolating_failures(answer, [one])[0] for one in questions]
