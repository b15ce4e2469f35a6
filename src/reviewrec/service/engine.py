"""The model behind the routes: on which threads it runs, and how it follows its folder.

Readers take ``ServingEngine.model`` and need no lock, as a model is replaced and never altered. Only the
writer's thread replaces it.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from reviewrec.api.live import DeletedCounts, LiveModel, purge
from reviewrec.api.model import Model
from reviewrec.data.ragged import offsets_of
from reviewrec.errors import ReviewrecError
from reviewrec.service import limits
from reviewrec.service.batching import MicroBatcher, Outcomes, isolating_failures, serial_queue
from reviewrec.service.error_handlers import described, log
from reviewrec.service.schemas import Review, table_of
from reviewrec.service.warmup import precompute, smoke_test, warm_up
from reviewrec.storage import journal
from reviewrec.storage.additions import propose
from reviewrec.storage.manifest import MANIFEST

T = TypeVar("T")
_POLL_SECONDS = 0.2


class ServingEngine:
    """One folder's model, for many requests at once.

    Attributes:
        model: The newest model, with every review that has been acknowledged.
        switches: How often a newly saved model has been taken over.
    """

    def __init__(self, path: Path, device: str = "cpu") -> None:
        self.path, self._device = path, device
        self._journal_seen, self._manifest_seen = self._state(journal.FILE), self._state(MANIFEST)
        self._live = self._open()
        self.model: Model[Any] = self._live.model
        self._problems: dict[str, str] = {}
        self.switches = 0
        self._broken_files: object = None

        self._threads = [ThreadPoolExecutor(1) for _ in range(6)]
        ratings, lists, brief, slow, writer, keeper = self._threads
        self._ratings = MicroBatcher(ratings, partial(isolating_failures, self._predict), at_once=256)
        self._lists = MicroBatcher(lists, partial(isolating_failures, self._recommend), at_once=32)
        self._posts = MicroBatcher(writer, partial(isolating_failures, self._store), at_once=64)
        self._updates: MicroBatcher[None] = MicroBatcher(writer, self._update, at_once=limits.WAITING)
        self._brief, self._slow, self._writer, self._keeper = map(serial_queue, (brief, slow, writer, keeper))

    @property
    def problem(self) -> str | None:
        """What is wrong with the folder, if anything."""
        return " ".join(self._problems.copy().values()) or None

    async def predict(self, user: str, item: str) -> dict[str, Any]:
        await self._be_current(patient=False)
        return await self._ratings.ask((user, item))

    async def recommend(self, user: str, k: int) -> list[dict[str, Any]]:
        await self._be_current(patient=False)
        return await self._lists.ask((user, k))

    async def ask(self, call: Callable[[Model[Any]], T], slow: bool = False) -> T:
        """Run any other call on the model. One that reads many texts is ``slow``, and queues apart."""
        await self._be_current()
        return await (self._slow if slow else self._brief).ask(lambda: call(self.model))

    async def add(self, reviews: list[Review]) -> dict[str, int]:
        """Says how many were ``added``, ``updated`` and ``removed``, and how many changed nothing."""
        counts: dict[str, int] = await self._posts.ask(reviews)
        if any(review.status for review in reviews):
            await self._keeper.ask(lambda: purge(self.path))
        return counts | {"repeats": len(reviews) - sum(counts.values())}

    async def remove(self, review: str) -> int:
        return await self._delete(lambda live: live.remove(review))

    async def forget(self, user: str) -> DeletedCounts:
        return await self._delete(lambda live: live.forget(user))

    async def follow(self) -> None:
        """Until cancelled, take in what other processes do to the folder."""
        rehearsal = asyncio.ensure_future(self._keeper.ask(lambda: _attempt(warm_up, self.model)))
        try:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                if "journal" in self._problems or self._is_behind():
                    await self._writer.ask(self._catch_up)
                if self._has_new_model():
                    await self._switch()
        finally:
            rehearsal.cancel()

    def close(self) -> None:
        for thread in self._threads:
            thread.shutdown(wait=False, cancel_futures=True)

    def _predict(self, pairs: list[tuple[str, str]]) -> Outcomes:
        return self.model.predict(pairs).to_dicts()

    def _recommend(self, questions: list[tuple[str, int]]) -> Outcomes:
        model, lists = self.model, defaultdict(list)
        for k in {k for _, k in questions}:
            users = list({user for user, wanted in questions if wanted == k})
            for row in model.recommend(users, k).to_dicts():
                lists[row["user"], k].append(row)
        return [lists[question] for question in questions]

    def _store(self, posts: list[list[Review]]) -> Outcomes:
        reviews = list(chain(*posts))
        if posts[1:] and _may_overlap(reviews):  # a later post edits an earlier one, as a later row does not
            return [isolating_failures(self._store, [post])[0] for post in posts]
        try:
            done = self._live.store(propose(table_of(reviews), self._live.model.history.reviews, posted=True))
        finally:
            self._catch_up()
        starts = offsets_of(np.array(list(map(len, posts))))[:-1]
        kinds = {"added": done.added, "updated": done.updated, "removed": done.removed}
        counts = np.add.reduceat(np.array(list(kinds.values()), int), starts, axis=1)
        return [dict(zip(kinds, column, strict=True)) for column in counts.T.tolist()]

    async def _delete(self, call: Callable[[LiveModel], T]) -> T:
        """On a model of its own, as the save would keep posts waiting."""
        try:
            return await self._keeper.ask(lambda: call(LiveModel(self.path)))
        finally:
            await self._updates.ask(None)

    async def _be_current(self, patient: bool = True) -> None:
        """Wait until the model has all that is in the journal, whichever process wrote it.

        A call that may quote a review has to be ``patient``, or it could show a person who has just been
        erased. Ratings and plain lists do not queue behind a write, which will take everything in by itself.
        """
        writing = self._posts.busy or self._updates.busy or self._writer.busy
        if (patient or not writing) and self._is_behind():
            await self._updates.ask(None)

    def _is_behind(self) -> bool:
        return self._state(journal.FILE) != self._journal_seen

    def _update(self, waiting: list[None]) -> Outcomes:
        self._catch_up()
        return waiting

    def _catch_up(self) -> None:
        seen = self._state(journal.FILE)
        try:
            self._live.catch_up()
            self._problems.pop("journal", None)
        except Exception as error:
            self._complain("journal", error)
        _attempt(precompute, self._live.model, self.model)
        self.model, self._journal_seen = self._live.model, seen

    def _has_new_model(self) -> bool:
        """A broken one is tried again when any file changes: it may have been half copied."""
        if self._state(MANIFEST) != self._manifest_seen:
            return True
        return self._broken_files is not None and self._broken_files != self._model_files()

    async def _switch(self) -> None:
        """Load and rehearse the new model while the old one goes on answering and taking reviews."""
        self._manifest_seen, self._broken_files = self._state(MANIFEST), self._model_files()
        try:
            live = await self._keeper.ask(self._open)
            await self._keeper.ask(lambda: _attempt(warm_up, live.model))
            await self._writer.ask(lambda: self._take_over(live))
        except Exception as error:
            self._complain("model", error)

    def _open(self) -> LiveModel:
        live = LiveModel(self.path, device=self._device)
        smoke_test(live.model, self.path)
        return live

    def _take_over(self, live: LiveModel) -> None:
        rehearsed = live.model
        live.catch_up()
        precompute(live.model, rehearsed)
        self._live, self.model, self._broken_files = live, live.model, None
        self._problems.clear()
        self.switches += 1
        log.info("Switched to the %s model that was saved in %s.", live.model.name, self.path)

    def _complain(self, part: str, error: Exception) -> None:
        problem = str(error) if isinstance(error, ReviewrecError) else described(error)
        if problem != self._problems.get(part):
            log.error("%s The model in use is kept.", problem)
        self._problems[part] = problem

    def _state(self, name: str) -> tuple[int, int, int] | None:
        with suppress(OSError):
            found = (self.path / name).stat()
            return found.st_ino, found.st_size, found.st_mtime_ns
        return None

    def _model_files(self) -> dict[str, object]:
        files = (file.name for file in self.path.glob("*-*.*"))
        return {name: self._state(name) for name in files}


def _may_overlap(reviews: list[Review]) -> bool:
    """Whether two of them may be one review."""
    pairs = {(str(review.user).lower(), str(review.item)) for review in reviews}
    ids = [str(review.review_id) for review in reviews if review.review_id is not None]
    return len(pairs) < len(reviews) or len(set(ids)) < len(ids)


def _attempt(preparation: Callable[..., None], *models: Model[Any]) -> None:
    """A request that needs the same work will meet the same failure, and report it."""
    try:
        preparation(*models)
    except Exception as error:
        log.warning("A trial request failed: %s", described(error))
