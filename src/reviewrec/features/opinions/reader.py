"""This module holds the saved model of a shop's opinions, which reads any text with no encoder."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.features.opinions.boilerplate import in_boilerplate
from reviewrec.features.opinions.candidates import name_of
from reviewrec.features.opinions.classifier import OPINION, TopicClassifier, find_opinions
from reviewrec.features.opinions.costs import CostPrior
from reviewrec.features.opinions.ngrams import Ngrams
from reviewrec.features.opinions.plan import TopicPlan
from reviewrec.text.clauses import Words
from reviewrec.text.vocabulary import Vocabulary


class Names(NamedTuple):
    """Each name is a given text or, where that is blank, made of two ``terms``' word numbers.

    So a name that came from the reviews is spelled only in the vocabulary, where erasure finds it.
    """

    given: np.ndarray
    terms: np.ndarray

    @classmethod
    def of(cls, names: list[str], terms: dict[str, tuple[int, int]]) -> Names:
        """Pack some names, of which those in ``terms`` came from the reviews."""
        given = "".join("\n" if name in terms else f"{name}\n" for name in names)
        numbers = np.array([terms.get(name, (0, 0)) for name in names], dtype=np.int32).reshape(-1, 2)
        return cls(np.frombuffer(given.encode(), dtype=np.uint8), numbers)

    def spelled(self, words: list[str]) -> list[str]:
        """Unpack the names."""
        given = self.given.tobytes().decode().split("\n")[:-1]
        found = (name_of(words, *term) or f"Topic {at}" for at, term in enumerate(self.terms.tolist(), 1))
        return [name or other for name, other in zip(given, found, strict=True)]


class WordStatistics(NamedTuple):
    """This is what is known of each word, for describing and searching.

    Attributes:
        counts: Its uses in the training sample.
        partners: The word that makes a fixed phrase after it, or 0.
        relevance: For the first words, the share of its uses that are on each topic, in 255ths.
        vectors: For the first words, a pretrained unit vector in 127ths. With no encoder there are none.
    """

    counts: np.ndarray
    partners: np.ndarray
    relevance: np.ndarray
    vectors: np.ndarray


@dataclass(frozen=True, eq=False)
class OpinionReader:
    """A reader cuts texts into clauses, and gives each a topic and a sentiment, by linear models on n-grams.

    Attributes:
        boilerplate: The hashes of the sentences that it skips.
        sources: The topics that were chosen before the ``plan`` was applied. Retraining favours them.
    """

    name: ClassVar[str] = "opinions"

    ngrams: Ngrams
    boilerplate: np.ndarray
    sentiment: np.ndarray
    classifier: TopicClassifier
    names: Names
    sources: Names
    plan: TopicPlan
    words: WordStatistics
    costs: CostPrior

    @cached_property
    def topics(self) -> list[str]:
        """List the topics' names, by their numbers."""
        return self.names.spelled(self.ngrams.vocabulary.words)

    @cached_property
    def checksum(self) -> int:
        """Give a number that tells these weights from another reader's. Erasing a word leaves it alone."""
        return zlib.crc32(self.sentiment.tobytes(), zlib.crc32(self.classifier.table.tobytes()))

    @cached_property
    def outspoken(self) -> np.ndarray:
        """Give each content word's sentiment, plain and negated. Built-in praise and blame count more."""
        ngrams = self.ngrams
        learned = self.sentiment[: 2 * len(ngrams.vocabulary)].reshape(2, -1)
        return learned * ngrams.is_content * np.where(ngrams.polarity, 1.5, 1)

    def read(self, words: Words) -> np.ndarray:
        """Find the opinions, as records of the type ``OPINION``. The ids must be the vocabulary's."""
        return read_opinions(words, self.ngrams, self.boilerplate, self.sentiment, self.classifier)

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        classifier = self.classifier._replace(table=self.classifier.table.astype(np.float16))
        parts: dict[str, Any] = {"classifier": classifier, "names": self.names, "sources": self.sources}
        parts |= {"words": self.words, "costs": self.costs}
        return {
            "vocabulary": self.ngrams.vocabulary.to_array(),
            "bigrams": self.ngrams.bigrams,
            "name_bigrams": self.ngrams.names,
            "boilerplate": self.boilerplate,
            "sentiment": self.sentiment,
            "plan": np.frombuffer(self.plan.model_dump_json(exclude_defaults=True).encode(), dtype=np.uint8),
        } | {f"{key}.{name}": array for key, part in parts.items() for name, array in part._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> OpinionReader:
        """Take back what ``to_arrays`` gave."""

        def fields(key: str, names: tuple[str, ...]) -> list[np.ndarray]:
            return [arrays[f"{key}.{name}"] for name in names]

        table, *rest = fields("classifier", TopicClassifier._fields)
        return cls(
            Ngrams(Vocabulary.from_array(arrays["vocabulary"]), arrays["bigrams"], arrays["name_bigrams"]),
            arrays["boilerplate"],
            arrays["sentiment"],
            TopicClassifier(table.astype(np.float32), *rest),
            Names(*fields("names", Names._fields)),
            Names(*fields("sources", Names._fields)),
            TopicPlan.model_validate_json(arrays["plan"].tobytes()),
            WordStatistics(*fields("words", WordStatistics._fields)),
            CostPrior(*fields("costs", CostPrior._fields)),
        )


def read_opinions(
    words: Words, ngrams: Ngrams, boilerplate: np.ndarray, sentiment: np.ndarray, classifier: TopicClassifier
) -> np.ndarray:
    """Do as ``OpinionReader.read`` does, with the parts of a reader."""
    opinions = np.empty(np.count_nonzero(words.breaks), dtype=OPINION)
    text = ngrams.features(words), words.breaks, words.spans, in_boilerplate(words, ngrams, boilerplate)
    return opinions[: find_opinions(*text, sentiment, *classifier, opinions)]
