"""Fit histogram-based gradient-boosted trees, and keep them as plain arrays.

The method and the parameters' names are LightGBM's. That library is not used, as on macOS it needs an OpenMP
runtime that crashes beside torch's.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

import numba
import numpy as np

from reviewrec.kernels.allocation import empty, zeros
from reviewrec.kernels.jit import kernel, threaded_kernel

_ROWS_AT_ONCE = 64
_ROWS_FOR_BINS = 50_000
_PATIENCE = 50


class TrainingRows(NamedTuple):
    """A training set holds finite ``features [N, F]``, ``labels [N]``, and any weights and initial scores."""

    features: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None
    start: np.ndarray | None = None


@dataclass(frozen=True)
class BoostingParameters:
    """These hyperparameters control gradient boosting.

    Attributes:
        objective: Squared error, or Poisson loss with a log link.
        lambda_l2: Added to the sum of a leaf's second derivatives, which shrinks its value.
        max_bin: A feature is cut into at most so many bins, up to 256.
        feature_fraction: The share of the features that each tree draws.
        extra_trees: A node tries one random threshold for each feature, and not all of them.
        poisson_max_delta_step: Poisson steps are divided by the exponential of this.
    """

    objective: Literal["regression", "poisson"] = "regression"
    learning_rate: float = 0.1
    lambda_l2: float = 0.0
    min_data_in_leaf: int = 20
    max_bin: int = 255
    feature_fraction: float = 1.0
    extra_trees: bool = False
    poisson_max_delta_step: float = 0.7
    seed: int = 0

    def derivatives(self, rows: TrainingRows, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute the gradient and the Hessian of the loss at each row's score."""
        weights = np.ones(len(scores)) if rows.weights is None else rows.weights.astype(float, copy=False)
        if self.objective == "regression":
            return weights * (scores - rows.labels), weights
        means = np.exp(scores)
        return weights * (means - rows.labels), weights * means * np.exp(self.poisson_max_delta_step)

    def loss(self, rows: TrainingRows, scores: np.ndarray) -> float:
        """Compute the weighted mean squared error or Poisson loss."""
        poisson = self.objective == "poisson"
        losses = np.exp(scores) - rows.labels * scores if poisson else (scores - rows.labels) ** 2
        return float(np.average(losses, weights=rows.weights))


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """An ensemble holds T complete regression trees of one depth D.

    Nodes are in heap order: node n's children are 2n and 2n + 1, and 1 is the root.

    Attributes:
        columns: The feature that each node tests, ``[T, 2^D]``.
        thresholds: A row goes to the second child if its value is above this, ``[T, 2^D]``.
        leaves: The value of each leaf, ``[T, 2^D]``.
    """

    columns: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray

    @classmethod
    def none(cls) -> BoostedTrees:
        """Return an empty ensemble, which predicts zero."""
        return cls._blank(0, 1)

    @classmethod
    def grow(
        cls,
        rows: TrainingRows,
        count: int,
        depth: int,
        validation: TrainingRows | None = None,
        **parameters: Any,
    ) -> BoostedTrees:
        """Fit at most ``count`` trees by gradient boosting, with early stopping on ``validation``."""
        boosting, trees = BoostingParameters(**parameters), cls._blank(count, depth)
        grower = _Grower(rows.features, boosting)
        scores, losses = _initial_scores(rows), []
        held_out = np.zeros(0) if validation is None else _initial_scores(validation)
        for number in range(count):
            tree = trees.take(slice(number, number + 1))
            positions = grower.fill(tree, *boosting.derivatives(rows, scores))
            scores += tree.leaves[0].take(positions)
            if validation is not None:
                held_out += tree.predict(validation.features)
                losses.append(boosting.loss(validation, held_out))
                if number - np.argmin(losses) >= _PATIENCE:
                    break
        return trees.take(slice(np.argmin(losses) + 1)) if losses else trees

    @classmethod
    def _blank(cls, count: int, depth: int) -> BoostedTrees:
        shape = count, 2**depth
        return cls(np.zeros(shape, np.uint32), np.full(shape, np.inf), np.zeros(shape))

    def take(self, some: slice) -> BoostedTrees:
        """Return a slice of the trees, which shares their arrays."""
        return BoostedTrees(self.columns[some], self.thresholds[some], self.leaves[some])

    def __len__(self) -> int:
        return len(self.leaves)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Sum the trees for each row, without any initial score or link function."""
        if self.columns.max(initial=0) >= features.shape[1]:
            raise ValueError(f"The trees read more than {features.shape[1]} features.")
        return _predict(
            np.ascontiguousarray(features, np.float32), self.columns, self.thresholds, self.leaves
        )

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """Return the arrays to save, named under ``prefix``."""
        return {f"{prefix}.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], prefix: str) -> BoostedTrees:
        """Restore the ensemble that ``to_arrays`` saved under ``prefix``."""
        return cls(*(arrays[f"{prefix}.{field.name}"] for field in fields(cls)))


class _Grower:
    """Grow trees on binned features. A row's bin is the number of its feature's ``edges`` below it."""

    def __init__(self, features: np.ndarray, boosting: BoostingParameters) -> None:
        self.boosting, self.rng = boosting, np.random.default_rng(boosting.seed)
        features = np.ascontiguousarray(features, np.float32)
        sample = features[:: 1 + len(features) // _ROWS_FOR_BINS]
        self.edges = np.stack([_edges(column, boosting.max_bin) for column in sample.T])
        self.bins = _binned(features, self.edges)
        self.cuts = np.isfinite(self.edges).sum(axis=1)

    def fill(self, tree: BoostedTrees, gradients: np.ndarray, hessians: np.ndarray) -> np.ndarray:
        """Grow one blank tree a level at a time, and return each row's leaf."""
        boosting, varied = self.boosting, np.flatnonzero(self.cuts)
        drawn = max(1, round(boosting.feature_fraction * len(varied)))
        columns = np.sort(self.rng.permutation(varied)[:drawn]) if len(varied) else np.zeros(1, np.int64)
        positions, rows = np.zeros(len(gradients), np.uint32), np.arange(len(gradients), dtype=np.uint32)
        parents, smaller, min_leaf = None, np.zeros(1, np.int64), max(1, boosting.min_data_in_leaf)
        for nodes in (2**level for level in range(tree.leaves.shape[1].bit_length() - 1)):
            sums = np.zeros((len(columns), nodes, boosting.max_bin, 3))
            _add_to_histograms(sums, self.bins, columns, rows, positions, gradients, hessians)
            if parents is not None:  # only the smaller child of each node was counted
                sums[:, smaller ^ 1] = parents - sums[:, smaller]
            tried = np.full(sums.shape[:2], -1)
            if boosting.extra_trees:
                tried = (self.rng.random(tried.shape) * self.cuts[columns, None]).astype(np.int64)
            best, cuts, children = _best_splits(sums, tried, float(boosting.lambda_l2), min_leaf)
            best = columns[best]
            tree.columns[0, nodes : 2 * nodes] = best
            tree.thresholds[0, nodes : 2 * nodes] = self.edges[best, cuts]
            parents, smaller = sums, 2 * np.arange(nodes) + children[:, :, 2].argmin(axis=1)
            rows = _split_rows(self.bins, positions, best, cuts, smaller)
        gradient, hessian, count = children.reshape(-1, 3).T
        np.divide(
            -boosting.learning_rate * gradient, hessian + boosting.lambda_l2, tree.leaves[0], where=count > 0
        )
        return positions


def _initial_scores(rows: TrainingRows) -> np.ndarray:
    return np.zeros(len(rows.labels)) if rows.start is None else rows.start.astype(float)


def _edges(column: np.ndarray, bins: int) -> np.ndarray:
    """Compute the upper edges of quantile bins. Unused bins end at infinity."""
    values, counts = np.unique(column, return_counts=True)
    lasts = np.arange(len(values) - 1)
    if len(values) > bins:
        for _ in range(8):  # a very common value takes one bin, and leaves the others to the rest
            counts = counts.clip(max=np.ceil(counts.sum() / bins))
        quantiles = np.arange(1, bins) * counts.sum() / bins
        lasts = np.unique(counts.cumsum().searchsorted(quantiles).clip(max=len(values) - 2))
    middles = (values[lasts].astype(float) + values[lasts + 1]) / 2
    return np.pad(middles, (0, bins - len(middles)), constant_values=np.inf)


@kernel
def _binned(features: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Bin the features as ``[F, N]``. Counting edges is quicker than a binary search, which branches."""
    bins = empty((len(edges), len(features)), np.uint8)
    for row in range(len(features)):
        for column in range(len(edges)):
            below = 0
            for edge in range(edges.shape[1]):
                below += features[row, column] > edges[column, edge]
            bins[column, row] = below
    return bins


@threaded_kernel
def _add_to_histograms(
    sums: np.ndarray,
    bins: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
    gradients: np.ndarray,
    hessians: np.ndarray,
) -> None:
    """Sum the gradients, Hessians and counts by column, node and bin.

    No sum depends on the number of threads.
    """
    for at in numba.prange(len(columns)):
        column, histogram = bins[columns[at]], sums[at]
        for row in rows:
            position, bin_, gradient, hessian = positions[row], column[row], gradients[row], hessians[row]
            histogram[position, bin_, 0] += gradient
            histogram[position, bin_, 1] += hessian
            histogram[position, bin_, 2] += 1


@kernel
def _best_splits(
    sums: np.ndarray, tried: np.ndarray, lambda_l2: float, min_leaf: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find each node's best column of ``sums``, its last left bin, and its children's sums ``[2, 3]``.

    ``tried`` has the only bin to try for each column and node, or -1 for all. Where no split gains anything,
    every row keeps to the left.
    """
    columns, nodes, bins, _ = sums.shape
    best, cuts, children = zeros(nodes, np.int64), zeros(nodes, np.int64), zeros((nodes, 2, 3), np.float64)
    for node in range(nodes):
        gradient, hessian, count = 0.0, 0.0, 0.0
        for cut in range(bins):
            gradient += sums[0, node, cut, 0]
            hessian += sums[0, node, cut, 1]
            count += sums[0, node, cut, 2]
        best_score, chosen, cuts[node] = (
            gradient**2 / (hessian + lambda_l2),
            (gradient, hessian, count),
            bins - 1,
        )
        for column in range(columns):
            g, h, n = 0.0, 0.0, 0.0
            for cut in range(bins if tried[column, node] < 0 else tried[column, node] + 1):
                g += sums[column, node, cut, 0]
                h += sums[column, node, cut, 1]
                n += sums[column, node, cut, 2]
                if cut >= tried[column, node] and min_leaf <= n <= count - min_leaf:
                    score = g**2 / (h + lambda_l2) + (gradient - g) ** 2 / (hessian - h + lambda_l2)
                    if score > best_score:
                        best_score, chosen, best[node], cuts[node] = score, (g, h, n), column, cut
        for part, whole in enumerate((gradient, hessian, count)):
            children[node, 0, part], children[node, 1, part] = chosen[part], whole - chosen[part]
    return best, cuts, children


@kernel
def _split_rows(
    bins: np.ndarray, positions: np.ndarray, columns: np.ndarray, cuts: np.ndarray, smaller: np.ndarray
) -> np.ndarray:
    """Move each row down a level, and return the rows that went to the ``smaller`` child."""
    rows, count = empty(len(positions), np.uint32), 0
    for row in range(len(positions)):
        node = positions[row]
        child = 2 * node + (bins[np.uint32(columns[node]), row] > cuts[node])
        positions[row], rows[np.uint64(count)] = child, row
        count += child == smaller[node]
    return rows[:count]


@kernel
def _predict(
    features: np.ndarray, columns: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    """Sum the leaves that each row reaches.

    Many rows go down a level together and without branches, so that none waits for its last lookup.
    """
    totals, positions = zeros(len(features), np.float64), empty(_ROWS_AT_ONCE, np.uint32)
    width = leaves.shape[1]
    for start in range(0, len(features), _ROWS_AT_ONCE):
        block, total = features[start : start + _ROWS_AT_ONCE], totals[start : start + _ROWS_AT_ONCE]
        for tree in range(len(leaves)):
            column, threshold, leaf = columns[tree], thresholds[tree], leaves[tree]
            for row in range(len(block)):
                positions[row] = 1
            reach = 1
            while reach < width:
                for row in range(len(block)):
                    position = positions[row]
                    positions[row] = 2 * position + (block[row, column[position]] > threshold[position])
                reach *= 2
            for row in range(len(block)):
                total[row] += leaf[np.uint32(positions[row] - width)]
    return totals
