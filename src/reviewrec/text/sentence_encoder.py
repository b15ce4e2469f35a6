"""This module embeds texts with a pretrained sentence encoder, and caches the vectors on disk."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from platformdirs import user_cache_path

from reviewrec.data.ragged import slices
from reviewrec.errors import SettingsError, StorageError
from reviewrec.extras import require

MAX_TOKENS = 128
_TEXTS_AT_ONCE = 998  # with the encoder, the 999 values that SQLite before 3.32 allows in a query


class SentenceEncoder:
    """This wraps a sentence-transformers model, named as on Hugging Face or by its folder.

    It is loaded on first use.
    """

    def __init__(self, name: str, device: str) -> None:
        self.name, self._device = name, device

    @cached_property
    def fingerprint(self) -> bytes:
        """Hash the weights, since a name or a folder may come to hold other ones."""
        digest = hashlib.sha256()
        for weights in self._model.parameters():
            digest.update(weights.detach().float().cpu().numpy().tobytes())
        return digest.digest()

    def encode(self, texts: pl.Series) -> np.ndarray:
        """Embed each of one or more texts as a unit vector in half precision."""
        return np.concatenate([self._cached(texts[part]) for part in slices(len(texts), _TEXTS_AT_ONCE)])

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Embed each text as a unit vector, and keep nothing on disk."""
        return self._model.encode(list(texts), normalize_embeddings=True)

    def _cached(self, texts: pl.Series) -> np.ndarray:
        keys, encoder = _keys(texts), self.fingerprint
        with _cache() as cache:
            query = f"SELECT text, vector FROM vectors WHERE encoder = ? AND text IN ({_placeholders(keys)})"
            known = dict(cache.execute(query, [encoder, *keys]))
        if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            vectors = self.embed(list(missing.values()))
            known |= {key: row.astype("<f2").tobytes() for key, row in zip(missing, vectors, strict=True)}
            with _cache() as cache:
                rows = [(key, encoder, known[key]) for key in missing]
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)
        return np.frombuffer(b"".join(known[key] for key in keys), "<f2").reshape(len(keys), -1)

    @cached_property
    def _model(self) -> Any:
        library = require("sentence_transformers", "encoder")
        try:
            model = library.SentenceTransformer(
                self.name, device=self._device, model_kwargs={"use_safetensors": True}
            )
        except (OSError, ValueError) as error:
            raise SettingsError(
                f"Cannot load the encoder {self.name!r}. Give the name or the folder of a "
                f"sentence-transformers model with safetensors weights. {str(error).splitlines()[0]}"
            ) from error
        model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
        return model


def forget_vectors(texts: pl.Series) -> None:
    """Delete these texts' vectors from the disk cache, for every encoder."""
    with _cache() as cache:
        cache.executemany("DELETE FROM vectors WHERE text = ?", zip(_keys(texts)))


def cache_path() -> Path:
    """Return the path of the SQLite file that caches the vectors."""
    return user_cache_path("reviewrec") / "vectors.sqlite"


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    path = cache_path()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as cache, cache:
            cache.execute("PRAGMA secure_delete = ON")
            cache.execute(
                "CREATE TABLE IF NOT EXISTS vectors (text, encoder, vector, PRIMARY KEY (text, encoder))"
            )
            yield cache
    except (OSError, sqlite3.Error) as error:
        raise StorageError(f"Cannot use the cache {path}: {error}. It is safe to delete.") from error


def _keys(texts: pl.Series) -> list[bytes]:
    return [hashlib.sha256(text.encode()).digest() for text in texts]


def _placeholders(values: list[bytes]) -> str:
    return ",".join("?" * len(values))
