"""This module measures the peak memory of a block of code."""

import ctypes
import sys
import threading
from typing import Self

import psutil

_SAMPLE_SECONDS = 0.01


class PeakMemory:
    """This context manager samples the whole process's resident size, and keeps the peak in ``megabytes``."""

    def __enter__(self) -> Self:
        # glibc keeps freed pages, which would charge one model for the one before it.
        if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
            libc.malloc_trim(0)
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
