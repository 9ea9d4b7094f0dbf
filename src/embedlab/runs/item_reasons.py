"""Which of a user's items a recommendation rests on."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from embedlab.runs.item_factors import Scorer

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_PASSES = 50  # over the whole graph
_ENTRIES = 2**22  # of histories at a time


def effects_of_items(
    scorer_for: Callable[["csr_array"], Scorer], history: "csr_array", user: int, items: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Some of the user's items, and [those, items]: how far each score falls without each of them.

    Where a user's edges reach other nodes too, each costs a pass over the graph. Then only the
    user's items whose vectors lie nearest to `items` are tried.
    """
    from scipy.sparse import vstack

    row, whole = history[[user]], scorer_for(history)
    if whole.users_are_independent:
        tried, size = np.arange(row.nnz), max(1, _ENTRIES // max(row.nnz, 1))
        effects = [np.empty((0, len(items)))]
        for start in range(0, row.nnz, size):
            copies = _without_each(row, np.append(-1, tried[start : start + size]))
            as_new_users = history.shape[0] + np.arange(copies.shape[0])
            scores = scorer_for(vstack([history, copies], format="csr")).at(as_new_users, items)
            effects.append(scores[0] - scores[1:])
        return row.indices, np.vstack(effects)

    def scores_without(place: int) -> np.ndarray:
        rows = [history[:user], _without_each(row, np.array([place])), history[user + 1 :]]
        return scorer_for(vstack(rows, format="csr")).at(np.array([user]), items)[0]

    vectors = whole.items.dense
    closeness = (vectors[row.indices] @ vectors[items].T).max(1)
    tried = np.argsort(-closeness, kind="stable")[:_MOST_PASSES]
    without = np.array(list(map(scores_without, tried.tolist()))).reshape(-1, len(items))
    return row.indices[tried], whole.at(np.array([user]), items) - without


def _without_each(row: "csr_array", places: np.ndarray) -> "csr_array":
    """A copy of the row for each of the places, without its entry there."""
    from scipy.sparse import csr_array

    copies, kept = np.nonzero(places[:, None] != np.arange(row.nnz))
    return csr_array((row.data[kept], (copies, row.indices[kept])), (len(places), row.shape[1]))
