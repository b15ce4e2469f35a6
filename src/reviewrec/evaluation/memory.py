"""This module measures the peak memory of a block of code."""

import threading
from typing import Self

import psutil

from reviewrec.data.memory_mapping import trim_heap

_SAMPLE_SECONDS = 0.01


class PeakMemory:
    """This context manager samples the whole process's resident size, and keeps the peak in ``megabytes``."""

    def __enter__(self) -> Self:
        trim_heap()  # or one model would be charged for the one before it
        self.megabytes = 0.0
        self._process, self._done = psutil.Process(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._watcher.join()
        self._sample()

    def _watch(self) -> None:
        while not self._done.wait(_SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        self.megabytes = max(self.megabytes, self._process.memory_info().rss / 1e6)
