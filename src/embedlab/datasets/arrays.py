"""Graphs held as named arrays: `.npz` and `.mat` files, and PyG's `Data`."""

import zipfile
import zlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from embedlab.contracts.graph import Graph
from embedlab.datasets import assemble
from embedlab.datasets.text_files import open_zip, require_file
from embedlab.errors import UserError
from embedlab.limits import require_memory

# The keys in common use, in lower case. "" is the one matrix that scipy's `save_npz` writes.
_ADJACENCY = ("network", "adj", "adj_matrix", "adjacency", "a", "")
_FEATURES = ("x", "features", "attr", "attr_matrix", "attributes", "node_features")
_LABELS = ("y", "labels", "label", "group", "node_labels")
_NAMES = ("names", "node_names")
_EDGES = ("edge_index", "edges")
_PARTS = (("train",), ("val", "valid", "validation"), ("test",))
_MASKS = [[f"{name}_{end}" for name in part for end in ("mask", "masks")] for part in _PARTS]
_INDICES = [
    [form.format(name) for name in part for form in ("{}_idx", "{}_index", "idx_{}", "{}")]
    for part in _PARTS
]
KEYS = (
    *(*_ADJACENCY, *_FEATURES, *_LABELS, *_NAMES, *_EDGES, "edge_weight"),
    *(key for part in (*_MASKS, *_INDICES) for key in part),
)


def graph_from_arrays(
    arrays: Mapping[str, Any], directed: bool, origin: object, size: int | None = None
) -> Graph:
    lower = {key.lower(): value for key, value in arrays.items()}

    def find(*keys: str) -> Any:
        return next((lower[key] for key in keys if key in lower), None)

    features, labels, names = find(*_FEATURES), find(*_LABELS), find(*_NAMES)
    if (matrix := find(*_ADJACENCY)) is not None:
        size = matrix.shape[0] if matrix.ndim else 0
        names = assemble.checked_names(names, size, origin)
        adjacency = assemble.adjacency_from_matrix(matrix, directed, origin)
    elif (edge_index := find(*_EDGES)) is not None:
        if "edge_index" not in lower and edge_index.shape[1:] == (2,):  # a row for each edge
            edge_index = edge_index.T
        rows = [np.shape(part)[0] for part in (features, labels, names) if part is not None]
        size = size or (rows[0] if rows else int(edge_index.max(initial=0)) + 1)
        names = assemble.checked_names(names, size, origin)
        weights = find("edge_weight")
        adjacency = assemble.adjacency_from_index(edge_index, weights, size, directed, origin)
    else:
        raise UserError(
            f"{origin} has no edge_index, and no matrix named {', '.join(_ADJACENCY[:-1])}. "
            f"It has: {', '.join(arrays) or 'nothing'}."
        )

    graph = Graph(names, adjacency, directed)
    if features is not None:
        graph = replace(graph, features=assemble.checked_features(features, size, origin))
    if labels is not None:
        graph = replace(graph, **assemble.checked_targets(labels, size, origin))
        named, classes = find("class_names"), graph.classes
        if named is not None and all(c.isdigit() and int(c) < len(named) for c in classes):
            classes = [str(named[int(number)]) for number in classes]
        masks = [find(*keys) for keys in _MASKS]
        if masks[0] is None:
            parts = (find(*keys) for keys in _INDICES)
            masks = [
                None if nodes is None else assemble.mask_of(nodes, size, origin) for nodes in parts
            ]
        splits = assemble.partitions_from_masks(masks, graph.has_target(), origin)
        graph = replace(graph, classes=classes, partition=next(iter(splits), None))
        graph = replace(graph, further_partitions=tuple(splits[1:]))
    return graph


def read_npz(path: Path, only: Collection[str] = ()) -> dict[str, Any]:
    """The file's arrays, with each set of `NAME_data`, `_indices` and `_indptr` as one matrix."""
    arrays: dict[str, Any] = {}
    with open_zip(path) as archive:
        try:
            for member in archive.namelist():
                key = member.removesuffix(".npy")
                if only and key not in only:
                    continue
                with archive.open(member) as file:
                    try:
                        arrays[key] = np.lib.format.read_array(file, allow_pickle=False)
                    except ValueError as error:
                        if key.lower() in KEYS or "pickle" not in str(error):
                            raise
                        assemble.report(path, 1, "array", f"of Python objects ({key}) left unread")
            if "format" in arrays:
                return {"": _well_formed(sparse.load_npz(path))}
            for key in [key for key in arrays if key.endswith("indptr")]:
                stem = key.removesuffix("indptr")
                parts = tuple(arrays[stem + part] for part in ("data", "indices", "indptr"))
                matrix = sparse.csr_array(parts, shape=tuple(arrays[stem + "shape"]))
                arrays[stem.rstrip("_.")] = _well_formed(matrix)
        except (ValueError, KeyError, MemoryError, zlib.error, zipfile.BadZipFile) as error:
            raise UserError(f"Cannot read {path}: {error}") from None
    return arrays


def read_mat(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    require_file(path)
    try:
        listed = whosmat(path)
        dense = sum(np.prod(shape, dtype=float) for _, shape, kind in listed if kind == "double")
        require_memory(8 * dense, f"Reading {path}")
        arrays = loadmat(str(path), appendmat=False, spmatrix=False, simplify_cells=True)
        return {
            key: _well_formed(value) if sparse.issparse(value) else np.asarray(value)
            for key, value in arrays.items()
            if not key.startswith("__")
        }
    except NotImplementedError:
        raise UserError(f"{path} is a MATLAB 7.3 file. Save it again with -v7.") from None
    except (MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {error}") from None


def _well_formed(matrix: Any) -> Any:
    """scipy's routines trust a matrix's indices, and a file's may point anywhere."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def tensor_to_array(value: Any) -> Any:
    import torch

    if hasattr(value, "to_scipy"):  # torch-sparse's SparseTensor
        return value.cpu().to_scipy(layout="csr")
    if not isinstance(value, torch.Tensor):
        return np.asarray(value)
    value = value.detach().cpu()
    value = value.float() if value.dtype == torch.bfloat16 else value
    if value.layout == torch.strided:
        return value.numpy()
    entries = value.to_sparse_coo().coalesce()
    return sparse.coo_array(
        (entries.values().numpy(), tuple(entries.indices().numpy())), value.shape
    )
