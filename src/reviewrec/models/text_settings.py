"""Declare a neural model's text settings, and build its vocabulary and initial word vectors."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field
from torch import Tensor

from reviewrec.data.history import Rule
from reviewrec.data.reviews import Reviews
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.features.word_vector_files import MAX_VECTOR_SIZE, read_vectors
from reviewrec.features.word_vectors import encoder_vectors, learn_vectors, with_sentiment
from reviewrec.models.settings import NeuralSettings, Unused
from reviewrec.text.vocabulary import Documents, Vocabulary
from reviewrec.training.progress import Progress


class TextSettings(NeuralSettings):
    """These settings control the vocabulary and the word vectors."""

    vocabulary_size: int = Field(20_000, ge=1, le=200_000, description="The commonest words to keep.")
    max_words: int = Field(300, ge=1, le=100_000, description="Tokens read from the start of each review.")
    vector_size: int = Field(64, ge=1, le=MAX_VECTOR_SIZE, description="The size of a word vector.")
    word_vectors: Literal["encoder"] | Path | None = Field(
        None,
        union_mode="left_to_right",
        description="A GloVe or word2vec file, or `encoder` for the pretrained encoder's. Unset: learned.",
    )
    train_vectors: bool = Field(False, description="Whether training adjusts the word vectors.")
    word_sentiment: bool = Field(
        True, description="Put each word's sentiment, counted from the ratings, into its vector."
    )

    @property
    def starts_with_sentiment(self) -> bool:
        """Tell whether the word vectors hold sentiment. Those of a file are used as they are."""
        return self.word_sentiment and not isinstance(self.word_vectors, Path) and self.vector_size > 1

    def unused(self, rule: Rule) -> Iterator[Unused]:
        yield from super().unused(rule)
        if isinstance(self.word_vectors, Path):
            yield Unused("vector_size word_sentiment", "a word_vectors file is used as it is")


def learn_words(
    reviews: Reviews, settings: TextSettings, progress: Progress
) -> tuple[Vocabulary, Documents, Tensor]:
    """Build the training vocabulary, tokenise the reviews, and load or learn a vector for each word."""
    vocabulary, documents = Vocabulary.learn(reviews.texts(), settings.vocabulary_size, settings.max_words)
    if isinstance(settings.word_vectors, Path):
        return vocabulary, documents, read_vectors(settings.word_vectors.expanduser(), vocabulary)
    if settings.preset == "paper" and not settings.word_vectors:
        progress.note(
            "The paper uses pretrained word vectors. These are learned from the training text, "
            "as word_vectors names neither a file nor `encoder`."
        )
    if settings.word_vectors:
        vectors = encoder_vectors(vocabulary, settings.vector_size)
    else:
        vectors = learn_vectors(documents, len(vocabulary), settings.vector_size)
    if settings.starts_with_sentiment:
        lexicon = SentimentLexicon.from_documents(reviews, vocabulary, documents, settings.seed)
        vectors = with_sentiment(vectors, lexicon.polarity)
    return vocabulary, documents, vectors
