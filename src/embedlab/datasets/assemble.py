"""Checks and conversions that every source of a graph goes through."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from embedlab.console import count, log
from embedlab.contracts.data import UNLABELLED, Features, Partition
from embedlab.errors import UserError
from embedlab.limits import require_memory

LARGEST_NUMBER = float(np.finfo(np.float32).max)
_BLOCK = 2**20  # values


def numbered(size: int) -> list[str]:
    require_memory(100 * size, f"A graph of {size:,} nodes")
    return list(map(str, range(size)))


def report(origin: object, number: int | np.integer, noun: str, fate: str) -> None:
    """Nothing is dropped or merged in silence."""
    if number:
        log.warning(f"{origin}: {count(int(number), noun)} {fate}")


def symmetric(adjacency: csr_array) -> csr_array:
    """Each pair gets the larger of its two directions' weights."""
    return csr_array(adjacency.maximum(adjacency.T))


def adjacency_from_edges(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    size: int,
    directed: bool,
    origin: object,
) -> csr_array:
    """Repeats of an edge add up their weights, or count once if there are no weights."""
    if weights is not None:
        if not ((weights >= 0) & (weights <= LARGEST_NUMBER)).all():
            raise UserError(f"{origin} has edge weights that are negative or not finite.")
        weights = weights.astype(np.float32)
        present = weights > 0
        report(origin, len(weights) - present.sum(), "edge", "of weight zero left out")
        sources, targets, weights = sources[present], targets[present], weights[present]
    if not len(sources):
        raise UserError(f"{origin} has no edges.")

    values = np.ones(len(sources), np.float32) if weights is None else weights
    if size < 2**31:  # scipy would keep 64 bits for each edge
        sources, targets = (ends.astype(np.int32, copy=False) for ends in (sources, targets))
    adjacency = csr_array((values, (sources, targets)), shape=(size, size))
    del values
    merged = "merged" if weights is None else "merged, adding the weights"
    report(origin, len(sources) - adjacency.nnz, "repeated edge", merged)
    del sources, targets
    if weights is None:
        adjacency.data[:] = 1
    elif not np.isfinite(adjacency.data).all():
        raise UserError(f"{origin} has repeated edges whose weights add up to infinity.")
    loops = np.count_nonzero(adjacency.diagonal())
    report(origin, loops, "self-loop", "kept")
    if directed:
        return adjacency

    both_ways = symmetric(adjacency)
    reversed_too = adjacency.nnz - (both_ways.nnz + loops) // 2
    if both_ways.nnz > adjacency.nnz or not np.array_equal(both_ways.data, adjacency.data):
        merged = "merged" if weights is None else "merged, keeping the larger weight"
        report(origin, reversed_too, "pair", f"listed in both directions {merged}")
    return both_ways


def adjacency_from_matrix(matrix: Any, directed: bool, origin: object) -> csr_array:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise UserError(f"{origin}: the adjacency matrix must be square, not {matrix.shape}.")
    edges = csr_array(matrix, dtype=np.float64).tocoo()
    return adjacency_from_edges(edges.row, edges.col, edges.data, matrix.shape[0], directed, origin)


def adjacency_from_index(
    edge_index: np.ndarray, weights: np.ndarray | None, size: int, directed: bool, origin: object
) -> csr_array:
    if edge_index.ndim != 2 or len(edge_index) != 2 or edge_index.dtype.kind not in "iu":
        raise UserError(f"{origin}: edge_index must be whole numbers of shape [2, edges].")
    if edge_index.size and not 0 <= edge_index.min() <= edge_index.max() < size:
        raise UserError(f"{origin}: edge_index names nodes outside 0 to {size - 1:,}.")
    if weights is not None and weights.size != edge_index.shape[1]:
        raise UserError(f"{origin}: edge_weight must have one value an edge.")
    weights = None if weights is None else weights.ravel()
    return adjacency_from_edges(edge_index[0], edge_index[1], weights, size, directed, origin)


def checked_features(matrix: Any, size: int, origin: object, as_is: bool = False) -> Features:
    """As float32. `as_is` keeps the type, so that a memory-mapped file is not copied."""
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or matrix.shape[0] != size or not matrix.shape[1]:
        raise UserError(f"{origin}: features of shape {matrix.shape} do not suit {size:,} nodes.")
    with np.errstate(over="ignore"):
        convert = csr_array if issparse(matrix) else np.ascontiguousarray
        features = np.asarray(matrix) if as_is else convert(matrix, dtype="f")
        values: Any = features.data if issparse(features) else features.reshape(-1)
        blocks = (values[start : start + _BLOCK] for start in range(0, len(values), _BLOCK))
        is_finite = all(np.isfinite(block.astype("f", copy=False)).all() for block in blocks)
    if not is_finite:
        raise UserError(f"{origin} has features that are not finite.")
    return features


def checked_targets(y: Any, size: int, origin: object, row: str = "node") -> dict[str, Any]:
    """The fields of a LabelledData. A graph's 0/1 columns are tasks, and a node's are labels."""
    if issparse(y) or y.dtype.kind not in "fiub":
        return dict(zip(("labels", "classes"), checked_labels(y, size, origin), strict=True))
    if y.ndim not in (1, 2) or size not in (len(y), y.size):
        raise UserError(f"{origin}: labels of shape {y.shape} do not suit {size:,} {row}s.")
    values = y.reshape(size, -1).astype(np.float64)
    if np.isinf(values).any():
        raise UserError(f"{origin} has infinite targets. Mark a missing one with NaN.")
    is_flags = values.shape[1] > 1 and np.isin(values, (0, 1)).all()
    if values.shape[1] > 1 and not (is_flags and (row == "node" or (values.sum(1) == 1).all())):
        names = numbered(values.shape[1])
        return {"labels": None, "classes": [], "values": values, "value_names": names}
    labels, classes = checked_labels(y, size, origin)
    is_measured = y.dtype.kind == "f" or (values < -1).any()  # a lone -1 is PyG's mark for none
    if row == "graph" and not is_measured:
        report(origin, (labels == UNLABELLED).sum(), row, "with y = -1 taken as unlabelled")
    return {
        "labels": labels,
        "classes": classes,
        "values": values if is_measured and not is_flags else None,
    }


def checked_labels(labels: Any, size: int, origin: object) -> tuple[np.ndarray, list[str]]:
    """From a class a node (negative or NaN for none), or from [nodes, classes] flags."""
    if issparse(labels):
        require_memory(labels.shape[0] * labels.shape[1], f"The labels of {origin}")
        labels = (labels != 0).toarray()
    labels = labels.ravel() if labels.size == size else labels
    if labels.ndim not in (1, 2) or len(labels) != size:
        raise UserError(f"{origin}: labels of shape {labels.shape} do not suit {size:,} nodes.")
    if labels.ndim == 2:
        if not np.isin(labels, (0, 1)).all():
            raise UserError(f"{origin}: a matrix of labels must hold only 0 and 1.")
        flags = labels.astype(bool)
        single = np.where(flags.any(1), flags.argmax(1), UNLABELLED)
        return flags if flags.sum(1).max() > 1 else single, numbered(flags.shape[1])

    if labels.dtype.kind == "U":
        known = labels != ""
    elif (labels[np.isfinite(labels)] % 1 != 0).any():  # measurements, for a task that wants them
        known = np.isfinite(labels)
    else:
        is_signed = set(np.unique(labels).tolist()) == {-1, 1}  # two classes, and not one
        known = np.isfinite(labels) & ((labels >= 0) | is_signed)
        labels = np.where(known, labels, 0).astype(np.int64)
    values = labels[known]
    classes, codes = np.unique(values, return_inverse=True)
    numbers = np.full(size, UNLABELLED)
    numbers[known] = codes
    return numbers, list(map(str, classes))


def partitions_from_masks(
    masks: list[np.ndarray | None], labelled: np.ndarray, origin: object
) -> list[Partition]:
    """From train, validation and test masks, with an axis for each split if there are several.

    Without a test mask, the rest is for testing.
    """
    if masks[0] is None:
        return []
    size = len(labelled)
    parts = [np.zeros((1, size), bool) if m is None else _by_split(m, size, origin) for m in masks]
    try:
        splits = np.stack(np.broadcast_arrays(*parts), 1)
    except ValueError:
        raise UserError(f"{origin}: its masks hold different numbers of splits.") from None
    if masks[2] is None:
        splits[:, 2] = labelled & ~splits.any(1)
    if shared := int((splits.sum(1) > 1).any(0).sum()):
        raise UserError(f"{origin}: {count(shared, 'node')} lie in two parts of the split.")
    unlabelled = (splits.any((0, 1)) & ~labelled).sum()
    report(origin, unlabelled, "unlabelled node", "left out of the split")
    return [Partition(*(np.flatnonzero(part & labelled) for part in split)) for split in splits]


def _by_split(mask: np.ndarray, size: int, origin: object) -> np.ndarray:
    """[splits, nodes]. PyG has the nodes first, and others have them last."""
    mask = np.atleast_2d(mask.T if mask.shape[:1] == (size,) else mask)
    if mask.shape[1:] != (size,) or not np.isin(mask, (0, 1)).all():
        raise UserError(f"{origin}: a mask must hold true or false for every node.")
    return mask.astype(bool)


def mask_of(nodes: np.ndarray, size: int, origin: object) -> np.ndarray:
    """From the numbers of a part's nodes, with a row for each split if there are several."""
    if nodes.dtype == bool:
        return nodes
    if nodes.dtype.kind not in "iu" or ((nodes < 0) | (nodes >= size)).any():
        raise UserError(f"{origin}: a split must name nodes from 0 to {size - 1:,}.")
    nodes = np.atleast_2d(nodes.ravel() if nodes.shape[-1:] == (1,) else nodes)
    mask = np.zeros((len(nodes), size), bool)
    np.put_along_axis(mask, nodes.astype(np.int64), True, axis=1)
    return mask.T


def checked_names(names: Any, size: int, origin: object) -> list[str]:
    if names is None:
        return numbered(size)
    texts = [str(name).strip() for name in (names.tolist() if hasattr(names, "tolist") else names)]
    if len(texts) != size or len(set(texts)) != size:
        raise UserError(f"{origin} must give each of its {size:,} nodes a name of its own.")
    return texts


def latest_of_each_pair(
    user: np.ndarray, item: np.ndarray, items: int, time: np.ndarray | None, origin: object
) -> np.ndarray:
    """One row for each pair, by user and then item. Of repeats, the latest, or else the last."""
    pairs = user.astype(np.int64) * items + item
    order = np.argsort(pairs, kind="stable")
    is_last = np.append(np.diff(pairs[order]) != 0, True)
    if time is not None and not is_last.all():
        order = np.lexsort((time, pairs))
    report(origin, len(order) - is_last.sum(), "repeated pair", "merged, keeping the latest")
    return order[is_last]
