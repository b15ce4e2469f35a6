"""The engine runs model calls on worker threads, and hot-reloads the model when its folder changes.

Readers take ``ServingEngine.model`` and need no lock, as a model is replaced and never altered. Only the
writer's thread replaces it.
"""

import asyncio
import copy
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from reviewrec.api.live import DeletedCounts, LiveModel
from reviewrec.api.model import Model
from reviewrec.data.ragged import offsets_of
from reviewrec.errors import ReviewrecError
from reviewrec.service import limits
from reviewrec.service.batching import MicroBatcher, Outcomes, Overloaded, isolating_failures, serial_queue
from reviewrec.service.error_handlers import describe_error, log
from reviewrec.service.schemas import Review, table_of
from reviewrec.service.warmup import precompute, smoke_test, warm_up
from reviewrec.storage import journal
from reviewrec.storage.additions import propose
from reviewrec.storage.manifest import MANIFEST, read_manifest
from reviewrec.storage.refreshing import CatalogueCounts

T = TypeVar("T")
_POLL_SECONDS = 0.2
_WRITERS_TURN_SECONDS = 0.002


class ServingEngine:
    """An engine serves one folder's model to many requests at once.

    Attributes:
        model: The newest model, with every review that has been acknowledged.
        switches: How often a newly saved model has been swapped in.
    """

    def __init__(self, path: Path, device: str = "cpu") -> None:
        self.path, self._device = path, device
        self._journal, self._manifest = path / journal.FILE, path / MANIFEST
        self._journal_seen, self._manifest_seen = _signature(self._journal), _signature(self._manifest)
        self._live = self._open()
        self.model: Model[Any] = self._live.model
        self._problems: dict[str, str] = {}
        self.switches = 0
        self._broken_files: object = None
        self._replacing = asyncio.Lock()  # held until a model that is on its way has been swapped in
        self._saves = asyncio.Semaphore(limits.WAITING)
        self._asked = 0, 0  # the ratings and the lists, up to the last change

        self._threads = [ThreadPoolExecutor(1) for _ in range(6)]
        ratings, lists, fast, slow, writer, maintenance = self._threads
        self._ratings = MicroBatcher(ratings, partial(isolating_failures, self._predict), 256, self._give_way)
        self._lists = MicroBatcher(lists, partial(isolating_failures, self._recommend), 32, self._give_way)
        self._posts = MicroBatcher(writer, partial(isolating_failures, self._store), max_batch_size=64)
        self._updates: MicroBatcher[None] = MicroBatcher(writer, self._update, max_batch_size=limits.WAITING)
        self._fast, self._slow, self._writer, self._maintenance = map(
            serial_queue, (fast, slow, writer, maintenance)
        )

    @property
    def problem(self) -> str | None:
        """Describe what is wrong with the folder, if anything."""
        return " ".join(self._problems.copy().values()) or None

    async def predict(self, user: str, item: str) -> dict[str, Any]:
        """Predict one rating, micro-batched with concurrent requests."""
        return await self._ratings.submit((user, item))

    async def recommend(self, user: str, k: int) -> list[dict[str, Any]]:
        """List one user's top ``k`` items, micro-batched with concurrent requests."""
        return await self._lists.submit((user, k))

    async def submit(self, call: Callable[[Model[Any]], T], slow: bool = False) -> T:
        """Run any other call on the model. One that reads many texts is ``slow``, and queues apart."""
        await self._sync_with_journal()
        return await (self._slow if slow else self._fast).submit(lambda: call(self.model))

    async def add(self, reviews: list[Review]) -> dict[str, int]:
        """Store reviews, and count those ``added``, ``updated``, ``removed`` and unchanged (``repeats``)."""
        counts: dict[str, int] = await self._posts.submit(reviews)
        # A repeat may be an edit that is sent again, as its purge failed.
        if counts["added"] < len(reviews) and await self._writer.submit(lambda: self._live.needs_purge):
            await self._save(LiveModel.purge, keep=not counts["removed"])
        return counts | {"repeats": len(reviews) - sum(counts.values())}

    async def remove(self, review: str) -> int:
        """Remove a review by its id, and return how many rows were removed."""
        return await self._save(lambda live: live.remove(review))

    async def forget(self, user: str) -> DeletedCounts:
        """Erase a user, and return how many reviews and orders were deleted."""
        return await self._save(lambda live: live.forget(user))

    async def update_catalogue(self, products: Any, **choices: bool) -> CatalogueCounts:
        """Save a newer catalogue in the folder, and switch to it."""
        return await self._save(lambda live: live.update_catalogue(products, **choices), keep=True)

    async def watch_folder(self) -> None:
        """Poll the folder until cancelled, and take in other processes' reviews and newly saved models."""
        warmup = asyncio.ensure_future(self._maintenance.submit(lambda: _best_effort(warm_up, self.model)))
        try:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                if "journal" in self._problems or self._is_behind():
                    await self._writer.submit(self._catch_up)
                await self._switch()
        finally:
            warmup.cancel()

    def close(self) -> None:
        """Shut down the worker threads, and cancel the work that has not started."""
        for thread in self._threads:
            thread.shutdown(wait=False, cancel_futures=True)

    def _predict(self, pairs: list[tuple[str, str]]) -> Outcomes:
        return self.model.predict_rows(pairs)

    def _recommend(self, requests: list[tuple[str, int]]) -> Outcomes:
        model, lists = self.model, defaultdict(list)
        for k in {k for _, k in requests}:
            users = list({user for user, wanted in requests if wanted == k})
            for row in model.recommend_rows(users, k):
                lists[row["user"], k].append(row)
        return [lists[request] for request in requests]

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

    async def _save(self, change: Callable[[LiveModel], T], keep: bool = False) -> T:
        """Make a change on a copy of the live model, as its save would keep posts waiting, and swap it in.

        Unless the result is to ``keep``, the watcher then loads the save, which frees what was deleted.
        """
        if self._saves.locked():
            raise Overloaded
        async with self._saves, self._replacing:
            live: LiveModel = await self._writer.submit(lambda: copy.copy(self._live))
            is_current = not (self._problems or self._has_new_model())
            try:
                result: T = await self._maintenance.submit(
                    lambda: change(live if is_current else LiveModel(self.path))
                )
                if is_current:
                    await self._writer.submit(lambda: self._take_over(live, keep))
            finally:
                await self._updates.submit(None)
        if keep:
            await self._switch()
        return result

    def _take_over(self, live: LiveModel, keep: bool) -> None:
        seen = _signature(self._manifest)
        if live.model.settings is self.model.settings:  # or else it opened a model that came meanwhile
            self._live = live
            self._catch_up()
            if keep and read_manifest(self.path)["stamp"] == live.stamp:
                self._manifest_seen = seen

    async def _sync_with_journal(self) -> None:
        """Wait until the model has all that is in the journal, whichever process wrote it.

        A call that may quote a review has to, or it could show a person who has just been erased.
        """
        if self._is_behind():
            await self._updates.submit(None)

    async def _give_way(self, under_load: bool) -> None:
        """Precede a batch of ratings or lists. It does not queue behind a write, which takes everything in.

        A write lets go of the GIL hundreds of times, and would wait for busy readers each time. So they
        leave it a short turn between their batches.
        """
        if not (self._posts.busy or self._updates.busy or self._writer.busy):
            await self._sync_with_journal()
        elif under_load:
            await asyncio.sleep(_WRITERS_TURN_SECONDS)

    def _is_behind(self) -> bool:
        return _signature(self._journal) != self._journal_seen

    def _update(self, waiting: list[None]) -> Outcomes:
        self._catch_up()
        return waiting

    def _catch_up(self) -> None:
        seen = _signature(self._journal)
        try:
            self._live.catch_up()
            self._problems.pop("journal", None)
        except Exception as error:
            self._record_problem("journal", error)
        self._publish(self._live.model)
        self._journal_seen = seen

    def _publish(self, model: Model[Any]) -> None:
        """Hand readers a changed model, with its caches renewed if they have asked since the last change.

        So readers do not stall behind a post, and a run of posts does not renew what nobody reads.
        """
        if model is not self.model:
            ratings, lists = self._ratings.requests, self._lists.requests
            if (ratings, lists) != self._asked:
                _best_effort(precompute, model, self.model, lists != self._asked[1])
            self.model, self._asked = model, (ratings, lists)

    def _has_new_model(self) -> bool:
        """Check for a new model.

        A broken one is retried when any file changes: it may have been half copied.
        """
        if _signature(self._manifest) != self._manifest_seen:
            return True
        return self._broken_files is not None and self._broken_files != self._model_files()

    async def _switch(self) -> None:
        """Load and warm up any new model while the old one goes on answering and taking reviews."""
        if not self._has_new_model():
            return
        async with self._replacing:
            if not self._has_new_model():
                return
            self._manifest_seen, self._broken_files = _signature(self._manifest), self._model_files()
            try:
                live = await self._maintenance.submit(self._open)
                await self._maintenance.submit(lambda: _best_effort(warm_up, live.model))
                await self._writer.submit(lambda: self._swap_in(live))
            except Exception as error:
                self._record_problem("model", error)

    def _open(self) -> LiveModel:
        live = LiveModel(self.path, device=self._device)
        smoke_test(live.model, self.path)
        return live

    def _swap_in(self, live: LiveModel) -> None:
        warmed_up = live.model
        live.catch_up()
        precompute(live.model, warmed_up, lists=True)
        self._live, self.model, self._broken_files = live, live.model, None
        self._problems.clear()
        self.switches += 1
        log.info("Switched to the %s model that was saved in %s.", live.model.name, self.path)

    def _record_problem(self, part: str, error: Exception) -> None:
        problem = str(error) if isinstance(error, ReviewrecError) else describe_error(error)
        if problem != self._problems.get(part):
            log.error("%s The model in use is kept.", problem)
        self._problems[part] = problem

    def _model_files(self) -> dict[str, object]:
        return {file.name: _signature(file) for file in self.path.glob("*-*.*")}


def _signature(file: Path) -> tuple[int, int, int] | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def _may_overlap(reviews: list[Review]) -> bool:
    """Tell whether two of them may be one review."""
    pairs = {(str(review.user).lower(), str(review.item)) for review in reviews}
    ids = [str(review.review_id) for review in reviews if review.review_id is not None]
    return len(pairs) < len(reviews) or len(set(ids)) < len(ids)


def _best_effort(preparation: Callable[..., None], *arguments: Any) -> None:
    """Run a warmup step, and only log a failure. A request that needs the same work will report it."""
    try:
        preparation(*arguments)
    except Exception as error:
        log.warning("A trial request failed: %s", describe_error(error))
