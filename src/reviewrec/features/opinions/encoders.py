"""This module chooses what embeds a shop's clauses: a pretrained encoder, or the shop's own word vectors."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from reviewrec.data.ragged import offsets_of
from reviewrec.errors import SettingsError
from reviewrec.features.cooccurrence import ppmi_matrix
from reviewrec.features.linalg import randomized_eigh, unit, weighted_sums
from reviewrec.features.opinions.corpus import Corpus
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.ngrams import MOST_WORDS, WORD
from reviewrec.text import onnx_encoder
from reviewrec.text.sentence_encoder import SentenceEncoder
from reviewrec.text.vocabulary import Documents
from reviewrec.training.progress import Progress

VARIABLE = "REVIEWREC_TOPIC_ENCODER"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_CONTEXT_SIZE, _IDENTITY_SIZE, _CONTEXT_WEIGHT = 64, 192, 0.8
_HALF_TRUSTED_VARIETY, _HALF_TRUSTED_WORDS = 2, 500
_BARE_WEIGHT = 0.3
_MARGIN = 0.08
_COMMON_SHARE, _LEAST_WEIGHT, _FUNCTION_WEIGHT = 2e-3, 0.6, 0.05


class Embedder(Protocol):
    """An embedder maps texts to unit vectors."""

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Embed one or more texts, ``[N, D]``."""


class Encoder(NamedTuple):
    """This is an embedder, and how many clauses and words it can embed in a few seconds.

    Its cosines between unrelated texts run higher than the default encoder's by ``margin``.
    """

    embedder: Embedder
    clauses: int
    words: int
    margin: float = 0.0

    @property
    def is_pretrained(self) -> bool:
        """Say whether it knows more of language than the shop's reviews hold."""
        return not isinstance(self.embedder, WordVectorEmbedder)


def choose_encoder(name: str | None, corpus: Corpus, rng: np.random.Generator, progress: Progress) -> Encoder:
    """Load the encoder with this name or in this folder, none for ``none``, or the one for the language."""
    name, reason = name or os.environ.get(VARIABLE) or "auto", "as asked"
    if name == "auto" and corpus.is_english:
        if folder := onnx_encoder.fetch():
            return _onnx(folder)
        reason = "as the pretrained encoder could not be downloaded"
    elif name == "auto":
        reason = "as the reviews are not in English"
        # That encoder is large and slow, but without stars nothing else knows such words' sentiment.
        if not np.isfinite(corpus.stars).any():
            if find_spec("sentence_transformers") and onnx_encoder.can_fetch(
                MULTILINGUAL, "model.safetensors"
            ):
                return _on_torch(MULTILINGUAL)
            reason += (
                ". With no ratings, their sentiment needs the multilingual encoder of the extra 'encoder'"
            )
    elif name == "multilingual":
        return _on_torch(MULTILINGUAL)
    elif name != "none":
        folder = Path(name).expanduser()
        if folder.is_dir() and onnx_encoder.network_in(folder):
            return _onnx(folder)
        if not folder.is_dir() and (folder.is_absolute() or name.startswith(".")):
            raise SettingsError(f"There is no folder {folder} for the topic encoder.")
        return _on_torch(str(folder) if folder.is_dir() else name)
    progress.note(f"Topics are learned on the shop's own word vectors, {reason}.")
    return Encoder(WordVectorEmbedder(corpus, rng), 20_000, 8_000, _MARGIN)


def _onnx(folder: Path) -> Encoder:
    return Encoder(onnx_encoder.OnnxEncoder(folder), 12_000, 6_000)


def _on_torch(name: str) -> Encoder:
    return Encoder(SentenceEncoder(name, "cpu"), 3_000, 2_000, _MARGIN)


class WordVectorEmbedder:
    """This embeds a text as the mean of its word vectors, weighted by smooth inverse frequency.

    Part of a word's vector is the truncated SVD of its PPMI, trusted more the more it is used. The rest is a
    random direction for its stem, so that equal words match where the reviews are too few for more.
    """

    def __init__(self, corpus: Corpus, rng: np.random.Generator) -> None:
        words, counts = corpus.words, corpus.counts
        used = int(np.count_nonzero(counts)) + 1
        ppmi = ppmi_matrix(Documents(words.ids, corpus.clauses.starts, corpus.clauses.ends), used)
        ppmi -= ppmi.mean(0)
        gram = ppmi.T @ ppmi
        axes, squares = randomized_eigh(gram.__matmul__, len(gram), _CONTEXT_SIZE, rng)
        context = np.pad(
            unit(ppmi @ (axes / squares.clip(min=1e-12) ** 0.25)), ((0, len(counts) - used), (0, 0))
        )
        # A word that only ever stands in a few stock phrases has a context that says little about it.
        variety = np.bincount(corpus.ngrams.bigrams[1:] & MOST_WORDS, minlength=len(counts)) * (counts > 0)
        trust = (
            _CONTEXT_WEIGHT
            * variety
            / (variety + _HALF_TRUSTED_VARIETY)
            * used
            / (used + _HALF_TRUSTED_WORDS)
        )
        stems, stem_of = np.unique(corpus.ngrams.stems, return_inverse=True)
        identity = unit(rng.standard_normal((len(stems), _IDENTITY_SIZE), dtype=np.float32))[stem_of]
        self._vectors = unit(np.hstack([context * trust[:, None], identity * np.sqrt(1 - trust**2)[:, None]]))
        self._weights = _COMMON_SHARE / (_COMMON_SHARE + counts / max(counts.sum(), 1)).astype(np.float32)
        self._weights = self._weights.clip(min=_LEAST_WEIGHT)  # in a small shop, the topics' words are common
        self._weights[corpus.numbers_of(corpus.ngrams.function_words)] = _FUNCTION_WEIGHT
        self._weights[corpus.ngrams.is_number] = _FUNCTION_WEIGHT
        self._weights *= _specificity(corpus, stem_of)
        self._weights[0], self._corpus = 0, corpus

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Embed some texts. One with no known word gets zeros."""
        spans = self._corpus.spans_of(texts)
        ids = np.ascontiguousarray(spans.features[:, WORD])
        offsets = offsets_of(spans.ends - spans.starts)
        return unit(weighted_sums(self._vectors, ids, self._weights[ids, None], offsets)[:, 0])


def _specificity(corpus: Corpus, stem_of: np.ndarray) -> np.ndarray:
    """Weigh down the words that many built-in topics share, and bare praise and blame that none has."""
    known = examples()
    groups = [*known.topics.values(), *known.general]
    features, owners = corpus.spans_of([" ".join(texts) for texts in groups]).tokens()
    pairs = np.unique(stem_of[features[:, WORD]] * len(groups) + owners)
    # A word of the verdicts counts as shared by several.
    shared = np.bincount(
        pairs // len(groups), 1 + 2 * (pairs % len(groups) >= len(known.topics)), len(stem_of)
    )[stem_of]
    is_bare = (shared == 0) & (corpus.ngrams.polarity != 0)
    return np.where(is_bare, _BARE_WEIGHT, (shared / 2).clip(min=1) ** -0.6)
