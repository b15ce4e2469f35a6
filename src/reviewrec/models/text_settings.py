"""Declare a neural model's text settings, and build its vocabulary and initial word vectors."""

from pathlib import Path

from pydantic import Field
from torch import Tensor

from reviewrec.data.reviews import Reviews
from reviewrec.features.word_vector_files import MAX_VECTOR_SIZE, read_vectors
from reviewrec.features.word_vectors import learn_vectors
from reviewrec.models.settings import NeuralSettings
from reviewrec.text.vocabulary import Documents, Vocabulary
from reviewrec.training.progress import Progress


class TextSettings(NeuralSettings):
    """These settings control the vocabulary and the word vectors."""

    vocabulary_size: int = Field(20_000, ge=1, le=200_000, description="The commonest words to keep.")
    max_words: int = Field(300, ge=1, le=100_000, description="Tokens read from the start of each review.")
    vector_size: int = Field(64, ge=1, le=MAX_VECTOR_SIZE, description="The size of learned word vectors.")
    word_vectors: Path | None = Field(None, description="A GloVe or word2vec file to use, at its own size.")
    train_vectors: bool = Field(False, description="Whether training adjusts the word vectors.")


def learn_words(
    reviews: Reviews, settings: TextSettings, progress: Progress
) -> tuple[Vocabulary, Documents, Tensor]:
    """Build the training vocabulary, tokenise the reviews, and load or learn a vector for each word."""
    vocabulary, documents = Vocabulary.learn(reviews.texts(), settings.vocabulary_size, settings.max_words)
    if settings.word_vectors:
        return vocabulary, documents, read_vectors(settings.word_vectors.expanduser(), vocabulary)
    if settings.preset == "paper":
        progress.note(
            "The paper uses pretrained word vectors. No word_vectors file was given, "
            "so they are learned from the training text."
        )
    return vocabulary, documents, learn_vectors(documents, len(vocabulary), settings.vector_size)
