"""A recommender's stored item factors, and their products with users' vectors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from embedlab.contracts.sparse_weights import SparseArray, find_matrix, side_by_side, stored_names
from embedlab.errors import UserError
from embedlab.runs import files
from embedlab.runs.run import Run


def read_matrix(run: Run, file: str, name: str) -> np.ndarray | SparseArray | None:
    return find_matrix(name, files.read_arrays(run.folder / file, *stored_names(name)))


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """For one user's vector. torch's other threads would spin until the next user came."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class ItemWeights(NamedTuple):
    """The sparse part of the scores: `embedlab.contracts.model.ItemWeights`, in numpy."""

    neighbours: np.ndarray
    weights: np.ndarray
    column: int

    def scores(self, vector: np.ndarray, likes: np.ndarray) -> np.ndarray:
        near, weights = self.neighbours[likes].ravel(), self.weights[likes].ravel()
        return vector[self.column] * np.bincount(near, weights, len(self.weights)).astype("f")

    @classmethod
    def of(cls, run: Run) -> "ItemWeights | None":
        if not (about := run.details.get("item_weights")):
            return None
        neighbours, weights = (
            _stored(run, files.WEIGHTS, f"{about['name']}.{part}") for part in cls._fields[:2]
        )
        return cls(side_by_side(neighbours), side_by_side(weights), about["column"])


def _stored(run: Run, file: str, name: str) -> np.ndarray | SparseArray:
    matrix = read_matrix(run, file, name)
    if matrix is None or matrix.shape[0] != len(run.names):
        raise UserError(f"{run.folder / file} is damaged: it has no {name} for each item.")
    return matrix


class ItemFactors:
    """[items, width], as blocks of columns. See `Factors` for where a run keeps each block.

    One user's product stays on one thread. Many users come one by one from a file, and between
    their products BLAS's other threads would spin.
    """

    def __init__(self, *blocks: np.ndarray | SparseArray) -> None:
        self.blocks = blocks
        self.starts = np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int)

    @classmethod
    def of(cls, run: Run) -> "ItemFactors":
        blocks = [_stored(run, files.OUTPUTS, "item_factors")]
        if run.details.get("starts_with_embeddings"):
            vectors = side_by_side(_stored(run, files.OUTPUTS, "embeddings"))
            lengths = np.sqrt(np.vecdot(vectors, vectors)).clip(1e-12)
            blocks.insert(0, vectors / lengths[:, None])
        if name := run.details.get("ends_with_weight"):
            blocks.append(_stored(run, files.WEIGHTS, name))
        return cls(*blocks)

    @cached_property
    def dense(self) -> np.ndarray:
        return side_by_side(*self.blocks)

    def scores(self, users: np.ndarray) -> np.ndarray:
        """[users, items], from the users' vectors."""
        if len(users) > 1:
            return users @ self.dense.T
        products = [
            block.times(part) if isinstance(block, SparseArray) else np.vecdot(block, part)
            for block, part in zip(self.blocks, np.split(users[0], self.starts), strict=True)
        ]
        return np.array([sum(products)], np.float32)


@dataclass
class Scorer:
    """Scores for users who are given by their rows."""

    vectors: Callable[[np.ndarray], np.ndarray]
    items: ItemFactors
    item_weights: ItemWeights | None
    likes: Callable[[int], np.ndarray]
    users_are_independent: bool = False

    def all(
        self, users: np.ndarray, product: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> np.ndarray:
        """[users, items]. `product` takes the place of `items.scores`."""
        vectors = self.vectors(users)
        scores = (product or self.items.scores)(vectors)
        for user, vector, row in zip(users, vectors, scores, strict=True):
            if self.item_weights:
                row += self.item_weights.scores(vector, self.likes(user))
        return scores

    def at(self, users: np.ndarray, items: list[int]) -> np.ndarray:
        """[users, those items]."""
        vectors = self.vectors(users)
        scores = np.vecdot(self.items.dense[items], vectors[:, None])
        for user, vector, row in zip(users, vectors, scores, strict=True):
            if self.item_weights:
                row += self.item_weights.scores(vector, self.likes(user))[items]
        return scores
