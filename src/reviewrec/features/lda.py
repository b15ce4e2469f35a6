"""This module finds the topics of groups of reviews, by latent Dirichlet allocation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import digamma
from sklearn.decomposition import LatentDirichletAllocation

from reviewrec.data.ragged import offsets_of, ranges
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents, Vocabulary

_STOP_WORD_SHARE = 0.002  # of all tokens. Commoner words are grammar, in any language.
_WORDS_PER_STOP_WORD = 20  # at least, so that a small vocabulary is not emptied
_MAX_GROUPS = 4000  # that topics are learned from
_PASSES = 8
_UPDATES_PER_GROUP = 20


@dataclass(frozen=True)
class LDATopics:
    """The topics are ``counts [K, V]`` of how often each gave each word. α is the prior on a group's mix."""

    vocabulary: Vocabulary
    counts: np.ndarray
    alpha: float
    max_words: int

    @classmethod
    def learn(
        cls,
        texts: pl.Series,
        groups: np.ndarray,
        *,
        topics: int,
        alpha: float,
        words: int,
        max_words: int,
        seed: int,
    ) -> LDATopics:
        """Learn from one document per group: all the ``texts`` with one number in ``groups``."""
        vocabulary, documents = Vocabulary.learn(texts, words, max_words)
        members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        largest = np.argsort(-np.bincount(groups), kind="stable")[:_MAX_GROUPS]
        bags = members[np.sort(largest)] @ _bags(documents, len(vocabulary))
        common = bags.sum(axis=0) > _STOP_WORD_SHARE * bags.sum()
        kept = np.flatnonzero(~common | (np.arange(len(common)) > len(common) // _WORDS_PER_STOP_WORD))
        with np.errstate(invalid="ignore"):  # with no words at all, the perplexity is 0 / 0
            model = _estimator(topics, alpha, seed).fit(bags[:, kept])
        return cls(
            Vocabulary([vocabulary.words[word] for word in kept[1:]]), model.components_, alpha, max_words
        )

    def mixes(self, texts: pl.Series, members: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Infer the topic mix ``[G, K]`` of each group ``texts[members[offsets[g]:offsets[g + 1]]]``."""
        groups = sparse.csr_array((np.ones(len(members)), members, offsets), (len(offsets) - 1, len(texts)))
        bags = _bags(self.vocabulary.encode(texts, self.max_words), len(self.vocabulary))
        model = _estimator(len(self.counts), self.alpha, seed=0)
        model.components_, model.doc_topic_prior_ = self.counts, self.alpha
        model.exp_dirichlet_component_ = np.exp(
            digamma(self.counts) - digamma(self.counts.sum(1, keepdims=True))
        )
        return model.transform(groups @ bags)


def _estimator(topics: int, alpha: float, seed: int) -> LatentDirichletAllocation:
    return LatentDirichletAllocation(
        topics,
        doc_topic_prior=alpha,
        max_iter=_PASSES,
        max_doc_update_iter=_UPDATES_PER_GROUP,
        random_state=seed,
    )


def _bags(documents: Documents, words: int) -> sparse.csr_array:
    """Count each document's known words, ``[D, words]``."""
    ids = documents.ids[ranges(documents.starts, documents.ends)[0]]
    known = ids != UNKNOWN_WORD
    offsets = offsets_of(known)[offsets_of(documents.lengths)]
    return sparse.csr_array((np.ones(offsets[-1]), ids[known], offsets), (len(documents), words))
