"""Train, run and save two-tower models, and turn reviews into their networks' inputs."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs, Rule, Windows
from reviewrec.data.reviews import OTHER, SIDES, Reviews, Side
from reviewrec.features.biases import load_whole_fit, whole_fit_arrays
from reviewrec.models.attribution import Attributor
from reviewrec.models.base_rating import BaseRating
from reviewrec.models.network_weights import assign_rows, rows_of, saved_weights, weight_arrays
from reviewrec.models.predictor import Predictor
from reviewrec.models.settings import Unused
from reviewrec.models.text_settings import TextSettings, learn_words
from reviewrec.nn.towers import PairInputs, ReviewInputs
from reviewrec.text.tokens import Texts
from reviewrec.text.vocabulary import Documents, LazyDocuments, Vocabulary
from reviewrec.training.checkpoint import checkpointer_of
from reviewrec.training.device import find_device, seeded
from reviewrec.training.examples import Validation, training_examples
from reviewrec.training.loop import TrainingTask, train
from reviewrec.training.on_ray import train_on_ray
from reviewrec.training.progress import Progress, kept_epoch
from reviewrec.training.resource_estimate import TOWERS
from reviewrec.training.shrinkage import shrink
from reviewrec.training.tower_data import ReviewSource, TowerTrainingData, TowerValidationData
from reviewrec.training.tower_inference import Latents, latents, rate_latents
from reviewrec.training.tower_task import AlternatingTask


class TowerSettings(TextSettings):
    """Every two-tower model takes these settings."""

    paper: ClassVar[dict[str, Any]] = {
        "residual": False,
        "signals": False,
        "rehearse_future": False,
        "averaging": 0.0,
        "batch_size": 512,
        "learning_rate": 1e-3,
        "epochs": 100,
        "patience": 5,
        "vector_size": 300,
        "word_sentiment": False,
    }

    rehearse_future: bool = Field(
        True, description="Under `past`, favour recent reviews and train on histories as stale as in use."
    )
    residual: bool = Field(True, description="Predict the residual over the bias model.")
    signals: bool = Field(
        True, description="Add recent ratings and shared taste to the bias model under the net."
    )
    least_trust: float = Field(
        0.0, ge=0, le=1, description="Validation picks the share of the residual to use, from this up to 1."
    )

    def unused(self, rule: Rule) -> Iterator[Unused]:
        yield from super().unused(rule)
        if rule != "past":
            yield Unused("rehearse_future", "the history rule is not past")
        if not self.residual:
            yield Unused("signals least_trust", "residual is off")
        if self.patience is None:
            yield Unused("least_trust", "validation decides nothing without patience")


T = TypeVar("T", bound=TowerSettings)


class NetworkSpec(NamedTuple):
    """A network is built from word vectors, the embedding rows per side, and the standardised scale."""

    vectors: Tensor
    ids: dict[Side, int]
    scale: tuple[float, float]


class TowerPredictor(Predictor[T]):
    """A two-tower model encodes a user's and an item's reviews. A subclass only builds its network.

    Attributes:
        trust: The share of the network's correction to the base rating that is used.
    """

    needs = frozenset({"text"})
    network: Any
    trust = 1.0
    # These, ``_new_task`` and ``_predict_standardized`` suit histories that can be pooled.
    trains_on_workers = True
    cost = TOWERS

    @abstractmethod
    def _build(self, spec: NetworkSpec) -> nn.Module:
        """Build a new network, which keeps ``spec.vectors`` as its ``vectors``."""

    def fit(self, history: History, validation: Validation, progress: Progress) -> np.ndarray | None:
        with seeded(self.settings.seed, find_device(self.device)):
            data = self._training_data(history, validation, progress)
            held_out, other_loss = data.validation, self._other_loss(validation, progress)
            if self.job.workers:
                self.epochs = train_on_ray(self.network, data, self.settings, progress, other_loss, self.job)
            else:
                task = self._new_task(self.network, data)
                del data  # its windows are large
                self.epochs = train(task, self.settings, progress, other_loss, checkpointer_of(self.job))
        kept = kept_epoch(self.epochs, self.settings.patience).validation_mse
        ratings = held_out.predictions_by_mse.get(kept)  # the workers or an earlier run may have had them
        if ratings is None:
            ratings = self._rate(
                history, validation.pairs, self.base_rating.predict(history, validation.pairs)
            )
        self.trust, predictions = held_out.shrunk(ratings)
        return predictions

    def _new_task(self, network: Any, data: TowerTrainingData) -> TrainingTask:
        """Pair the network with its data."""
        return AlternatingTask(network, data)

    def _other_loss(self, validation: Validation, progress: Progress) -> Callable[[], float] | None:
        """Return any auxiliary loss that early stopping adds to the validation error."""
        return None

    def _training_data(
        self, history: History, validation: Validation, progress: Progress
    ) -> TowerTrainingData:
        """Prepare the training and validation data, and build the network."""
        reviews, settings = history.reviews, self.settings
        examples = training_examples(history, validation, settings.rehearse_future, settings.seed)
        self.centre, self.spread = float(examples.ratings.mean()), float(examples.ratings.std()) or 1.0
        self.scale = np.array(reviews.scale)
        self.id_rows = {side: assign_rows(reviews.ids[side].codes) for side in SIDES}
        with ThreadPoolExecutor(1) as other:  # neither would keep two cores busy
            learning = other.submit(BaseRating.learn, history, examples, validation, settings.signals)
            self.vocabulary, documents, vectors = learn_words(reviews, settings, progress)
        self.base_rating, base_rating = learning.result()
        self._create_network(vectors)
        source = self._training_source(reviews, documents)
        held_out = self._inputs(
            history, validation.pairs, self.base_rating.predict(history, validation.pairs)
        )
        own_reviews = None if self.causal else reviews.documents(reviews.targets)
        scorer = validation._replace(reviews=None)  # a worker needs none of their words
        least_trust = settings.least_trust if settings.residual and settings.patience else 1.0
        return TowerTrainingData(
            source,
            *self._inputs(history, replace(examples.pairs, documents=own_reviews), base_rating),
            targets=self.standardized(examples.ratings),
            weights=torch.as_tensor(examples.weights, dtype=torch.float32, device=self.device),
            spread=self.spread,
            batch_size=settings.batch_size,
            validation=TowerValidationData(*held_out, scorer, self.unstandardized, least_trust, {}),
        )

    def _training_source(self, reviews: Reviews, documents: Documents) -> ReviewSource:
        """Return the ``review_source`` of the training reviews, with any targets of side tasks."""
        return self.review_source(reviews, documents.take)

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        base_rating = self.base_rating.predict(history, pairs)
        return shrink(base_rating, self._rate(history, pairs, base_rating), self.trust)

    def _rate(self, history: History, pairs: Pairs, base_rating: np.ndarray) -> np.ndarray:
        """Give the network's own ratings, with the whole of its correction."""
        windows, inputs = self._inputs(history, pairs, base_rating)
        texts = LazyDocuments(lambda rows: self.encode(history.reviews.texts(rows)))
        return self.unstandardized(self._predict_standardized(history, pairs, texts, windows, inputs))

    def _predict_standardized(
        self,
        history: History,
        pairs: Pairs,
        texts: LazyDocuments,
        windows: dict[Side, Windows],
        inputs: PairInputs,
    ) -> Tensor:
        user, item = (self._latents(history, side, pairs.codes[side], texts, windows[side]) for side in SIDES)
        return rate_latents(self.network, user, item, inputs)

    def _latents(
        self, history: History, side: Side, codes: np.ndarray, texts: LazyDocuments, windows: Windows
    ) -> Latents:
        """Encode one side's histories. A whole one is cached, and one with hidden reviews is not."""

        def encode(some: Windows) -> np.ndarray:
            texts.prepare(some.rows)
            vectors, inverse = latents(
                self.network, self.review_source(history.reviews, texts.take), side, some
            )
            return vectors.cpu().numpy()[inverse]

        whole, places = windows.hide_from == windows.hide_to, np.empty(len(codes), np.int64)
        entities, places[whole] = np.unique(codes[whole], return_inverse=True)
        vectors = [history.cached_summary(side, self.network, entities, encode)] if len(entities) else []
        if not whole.all():
            partial, inverse = windows.take(np.flatnonzero(~whole)).distinct()
            vectors.append(encode(partial))
            places[~whole] = len(entities) + inverse
        return torch.as_tensor(np.concatenate(vectors), device=self.device), places

    def attributor(self, history: History, pair: Pairs) -> Attributor:
        return Attributor(history, pair, self.predict)

    def encode(self, texts: Texts) -> Documents:
        """Tokenise texts with the model's vocabulary."""
        return self.vocabulary.encode(texts, self.settings.max_words)

    def unstandardized(self, ratings: Tensor) -> np.ndarray:
        """Convert standardised ratings back to the rating scale."""
        return self.centre + self.spread * ratings.cpu().double().numpy()

    def _inputs(
        self, history: History, pairs: Pairs, base_rating: np.ndarray
    ) -> tuple[dict[Side, Windows], PairInputs]:
        """Collect everything that the pairs' predictions read."""
        ids = torch.stack([self.embedding_rows(side, pairs.codes[side]) for side in SIDES], dim=1)
        windows = {side: history.windows(side, pairs) for side in SIDES}
        own_reviews = None if pairs.documents is None else self.encode(pairs.documents)
        return windows, PairInputs(self.standardized(base_rating), ids, own_reviews)

    def review_source(self, reviews: Reviews, documents: Callable[[np.ndarray], Documents]) -> ReviewSource:
        """Return a function that gives a tower's inputs for some rows of the reviews."""

        def source(side: Side, rows: np.ndarray) -> ReviewInputs:
            others = self.embedding_rows(OTHER[side], reviews.ids[OTHER[side]].codes[rows])
            return ReviewInputs(documents(rows), others, self.standardized(reviews.ratings[rows]))

        return source

    def standardized(self, ratings: np.ndarray) -> Tensor:
        """Standardise ratings by the training mean and standard deviation."""
        return torch.as_tensor((ratings - self.centre) / self.spread, dtype=torch.float32, device=self.device)

    def embedding_rows(self, side: Side, codes: np.ndarray) -> Tensor:
        """Look up the embedding row of each user or item code."""
        return torch.as_tensor(rows_of(codes, self.id_rows[side]), device=self.device)

    def _create_network(self, vectors: Tensor) -> None:
        low, high = ((self.scale - self.centre) / self.spread).tolist()
        ids = {side: int(rows.max()) + 1 for side, rows in self.id_rows.items()}
        self.network = self._build(NetworkSpec(vectors, ids, (low, high))).to(self.device).eval()

    def to_arrays(self) -> Arrays:
        return {
            **self.base_rating.to_arrays(),
            "ratings": np.array([self.centre, self.spread, *self.scale]),
            "trust": np.array([self.trust]),
            "vocabulary": self.vocabulary.to_array(),
            **{f"id_rows.{side}": rows for side, rows in self.id_rows.items()},
            **weight_arrays(self.network),
        }

    def load_arrays(self, arrays: Arrays) -> None:
        self.base_rating = BaseRating.from_arrays(arrays)
        (self.centre, self.spread), self.scale = arrays["ratings"][:2].tolist(), arrays["ratings"][2:]
        self.trust = arrays["trust"].item() if "trust" in arrays else 1.0  # format version 1 has none
        self.vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        self.id_rows = {side: arrays[f"id_rows.{side}"] for side in SIDES}
        weights = saved_weights(arrays)
        with seeded(0, find_device(self.device)):
            self._create_network(weights["vectors"])
        self.network.load_state_dict(weights)

    def review_arrays(self, history: History) -> Arrays:
        return whole_fit_arrays(history, self.base_rating.shrinkage)

    def load_review_arrays(self, history: History, arrays: Arrays) -> None:
        load_whole_fit(history, self.base_rating.shrinkage, arrays)
