"""Boosted trees: grown by LightGBM, then kept as plain arrays, so that a saved model runs without it."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from reviewrec.compiled import kernel

_ROWS_AT_ONCE = 64
_ALWAYS = {
    "deterministic": True,
    "force_col_wise": True,
    "use_missing": False,
    "verbose": -1,
}


class Rows(NamedTuple):
    """Finite ``features [N, F]`` and ``labels [N]``, with any weights, starting scores and list lengths."""

    features: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None
    start: np.ndarray | None = None
    lists: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Trees:
    """T complete trees of one depth D, in heap order: node n's children are 2n and 2n + 1, and 1 is the root.

    Attributes:
        columns: The feature that each node tests, ``[T, 2^D]``.
        thresholds: A row goes to the second child if its value is above this, ``[T, 2^D]``.
        leaves: ``[T, 2^D]``.
    """

    columns: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray

    @classmethod
    def none(cls) -> Trees:
        return cls._of([], 1)

    @classmethod
    def grow(
        cls, rows: Rows, count: int, depth: int, validation: Rows | None = None, **parameters: Any
    ) -> Trees:
        """At most ``count`` trees, fewer if ``validation`` stops improving. ``parameters`` are LightGBM's."""
        import lightgbm

        def dataset(part: Rows) -> lightgbm.Dataset:
            features = part.features.astype(np.float32, copy=False)
            return lightgbm.Dataset(
                features, part.labels, weight=part.weights, init_score=part.start, group=part.lists
            )

        booster = lightgbm.train(
            _ALWAYS | {"max_depth": depth, "num_leaves": 2**depth} | parameters,
            dataset(rows),
            count,
            valid_sets=[dataset(validation)] if validation else None,
            callbacks=[lightgbm.early_stopping(50, verbose=False)] if validation else None,
        )
        return cls._of([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]], depth)

    @classmethod
    def _of(cls, roots: list[dict[str, Any]], depth: int) -> Trees:
        shape = len(roots), 2**depth
        trees = cls(np.zeros(shape, np.uint32), np.full(shape, np.inf), np.zeros(shape))
        pending = [(tree, 1, root) for tree, root in enumerate(roots)]
        for tree, place, node in pending:
            if "leaf_value" in node:  # from a leaf above the last level, every row keeps to the left
                leftmost = place << (depth + 1 - place.bit_length())
                trees.leaves[tree, leftmost - 2**depth] = node["leaf_value"]
            else:
                trees.columns[tree, place] = node["split_feature"]
                trees.thresholds[tree, place] = node["threshold"]
                pending += [(tree, 2 * place, node["left_child"]), (tree, 2 * place + 1, node["right_child"])]
        return trees

    def __len__(self) -> int:
        return len(self.leaves)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The sum of the trees for each row, without any starting score or link function."""
        if self.columns.max(initial=0) >= features.shape[1]:
            raise ValueError(f"The trees read more than {features.shape[1]} features.")
        return _descend(
            np.ascontiguousarray(features, np.float32), self.columns, self.thresholds, self.leaves
        )

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], prefix: str) -> Trees:
        return cls(*(arrays[f"{prefix}.{field.name}"] for field in fields(cls)))


@kernel
def _descend(
    features: np.ndarray, columns: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    """Many rows go down a level together and without branches, so that none waits for its last lookup."""
    totals, places = np.zeros(len(features)), np.empty(_ROWS_AT_ONCE, np.uint32)
    width = leaves.shape[1]
    for start in range(0, len(features), _ROWS_AT_ONCE):
        block, total = features[start : start + _ROWS_AT_ONCE], totals[start : start + _ROWS_AT_ONCE]
        for tree in range(len(leaves)):
            column, threshold, leaf = columns[tree], thresholds[tree], leaves[tree]
            for row in range(len(block)):
                places[row] = 1
            reach = 1
            while reach < width:
                for row in range(len(block)):
                    place = places[row]
                    places[row] = 2 * place + (block[row, column[place]] > threshold[place])
                reach *= 2
            for row in range(len(block)):
                total[row] += leaf[np.uint32(places[row] - width)]
    return totals
