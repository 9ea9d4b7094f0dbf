"""From a recommender's `Factors` to scores and ranks, a few users at a time."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from embedlab.contracts.model import Factors, ItemWeights
from embedlab.kernels.memory import aligned, array
from embedlab.kernels.threads import in_parallel
from embedlab.tasks.metrics import ranking_scores, rivals

CHUNK_USERS = 2048
_CHUNK_SCORES = 2**23  # so that no users-by-items matrix is held whole
_USERS_A_THREAD = 128
_KERNEL_FROM = 2**24  # scores. For fewer, loading the kernel takes longer than it saves


def pair_scores(factors: Factors, user: np.ndarray, item: np.ndarray) -> Tensor:
    """`user` is sorted, so that each user's vector is computed about once."""
    size = max(1, min(_CHUNK_SCORES // factors.items.shape[1], 8 * CHUNK_USERS))
    scores = []
    for start in range(0, len(user), size):
        users, places = np.unique(user[start : start + size], return_inverse=True)
        items = item[start : start + size]
        vectors = factors.users(users)[places]
        scores.append(torch.linalg.vecdot(vectors, factors.items[items]))
        if sparse := factors.item_weights:
            sums = _item_weights_at(sparse, users, places, items)
            scores[-1] += vectors[:, sparse.column] * vectors.new_tensor(sums)
    return torch.cat(scores)


def mean_ranking_scores(factors: Factors, seen: csr_array, held: csr_array, top: int) -> Tensor:
    """Recall and NDCG in the `top` of all unseen items, over the users with `held` items."""
    users, items = np.flatnonzero(np.diff(held.indptr)), factors.items
    if items.is_cpu and len(users) * len(items) >= _KERNEL_FROM:
        find, size = _rivals_by_kernel, _CHUNK_SCORES // max(items.shape[1], 1024)
    else:
        find, size = _rivals_in_torch, min(_CHUNK_SCORES // len(items), CHUNK_USERS)
    chunks = np.split(users, range(size, len(users), size)) if size else users[:, None]
    found = [find(factors, chunk, seen[chunk], held[chunk], top) for chunk in chunks]
    rows, _ = _coordinates(held[users], items.device)
    ahead, tied = torch.cat(found, 1)
    return ranking_scores(ahead, tied, rows, min(top, len(items))).mean(1)


def _rivals_in_torch(
    factors: Factors, users: np.ndarray, seen: csr_array, held: csr_array, top: int
) -> Tensor:
    vectors = factors.users(users)
    scores = vectors @ factors.items.T
    if sparse := factors.item_weights:
        user, item = _coordinates(sparse.history[users], scores.device)
        for some in torch.arange(len(user)).split(_CHUNK_SCORES // sparse.weights.shape[1]):
            rows, terms = user[some, None], sparse.weights[item[some]]
            places = rows, sparse.neighbours[item[some]].long()
            scores.index_put_(places, terms * vectors[rows, sparse.column], accumulate=True)
    scores[_coordinates(seen, scores.device)] = -torch.inf
    return rivals(scores, *_coordinates(held, scores.device), top)


def _rivals_by_kernel(
    factors: Factors, users: np.ndarray, seen: csr_array, held: csr_array, top: int
) -> Tensor:
    """Each thread scores a few users at a time, so that their scores stay in the cache."""
    from threadpoolctl import threadpool_limits

    from embedlab.kernels.ranking import count_rivals

    vectors, items = array(factors.users(users)), array(factors.items)
    nothing = torch.empty(len(items), 0)
    weights = factors.item_weights or ItemWeights("", nothing.int(), nothing, seen, 0)
    history = weights.history[users] if factors.item_weights else seen
    table = array(weights.neighbours), array(weights.weights)
    sparse = _rows(history), table, vectors[:, weights.column].copy()
    counts, masks = np.empty((2, held.nnz), np.int64), (_rows(seen), _rows(held))
    size = int(np.clip(_CHUNK_SCORES // len(items), 1, _USERS_A_THREAD))

    def count(start: int, stop: int) -> None:
        room = aligned(size, len(items))
        for first in range(start, stop, size):
            some = vectors[first : min(first + size, stop)]
            scores = np.matmul(some, items.T, out=room[: len(some)])
            count_rivals(scores, first, sparse, *masks, top, counts)

    with threadpool_limits(1, "blas"):
        in_parallel(count, len(users), len(users) * len(items))
    return torch.from_numpy(counts)


def _coordinates(matrix: csr_array, device: torch.device) -> tuple[Tensor, Tensor]:
    rows = torch.from_numpy(np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)))
    return rows.to(device), torch.as_tensor(matrix.indices, device=device).long()


def _rows(matrix: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Of one type, so that a kernel is compiled only once."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)


def _item_weights_at(
    sparse: ItemWeights, users: np.ndarray, places: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """For the pairs of `users[places]` and `items`."""
    from embedlab.kernels.ranking import item_weights_at

    wanted = places.searchsorted(np.arange(len(users) + 1)), items.astype(np.int64)
    history, sums = _rows(sparse.history[users]), np.empty(len(items), np.float32)
    table = array(sparse.neighbours.cpu()), array(sparse.weights.cpu())

    def fill(start: int, stop: int) -> None:
        scratch = np.zeros(len(sparse.weights), np.float32)
        item_weights_at(wanted, history, table, scratch, sums, start, stop)

    in_parallel(fill, history[0], 8 * len(history[1]) * sparse.weights.shape[1])
    return sums
