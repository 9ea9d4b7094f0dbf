"""From PyG's `Data` to a Graph, with its held-out pairs and every further attribute."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from embedlab.contracts.graph import Graph
from embedlab.contracts.results import Arrays
from embedlab.datasets.arrays import KEYS, graph_from_arrays, tensor_to_array
from embedlab.errors import UserError

# As RandomLinkSplit and train_test_split_edges name them. Without a part, they are for testing.
_PAIRS = re.compile(r"(?:(train|val|test)_)?(?:(pos|neg)_)?edge(_label)?_index")
_NEVER_SHOWN = re.compile(
    r"(.*_)?edge_label|(train|val|valid|test|stopping)_.*|class_names|num_nodes|adj_t|ptr"
)


def graph_from_data(data: Any, directed: bool, origin: str) -> Graph:
    # With edge_index, a key such as `a` or `adj` is an attribute like any other.
    keys = {*KEYS, "class_names"} - (
        {"a", "adj", "network", "edges"} if "edge_index" in data else set()
    )
    arrays = {key: tensor_to_array(value) for key, value in data if key in keys}
    if "adj_t" in data and "edge_index" not in data:  # PyG stores a sparse adjacency transposed
        arrays["adj"] = tensor_to_array(data.adj_t).T
    elif issparse(arrays.get("edge_index")):
        arrays["adj"] = arrays.pop("edge_index").T
    elif "train_pos_edge_index" in data and "edge_index" not in data:
        arrays["edge_index"] = tensor_to_array(data.train_pos_edge_index)
    is_sized = "num_nodes" in data or data.x is not None
    graph = graph_from_arrays(arrays, directed, origin, data.num_nodes if is_sized else None)
    size = len(graph.names)
    attributes = further_attributes(data, keys, size, directed)
    return replace(graph, pairs=_held_out_pairs(data, size, origin), attributes=attributes)


def joined_link_parts(parts: Sequence[Any]) -> Any:
    """One `Data` from the three that `RandomLinkSplit` gives, or None if these are not those."""
    from torch_geometric.data import Data

    is_link_part = (isinstance(p, Data) and any(map(_pairs_key, p.keys())) for p in parts)
    if len(parts) != 3 or not all(is_link_part):
        return None
    _, val, test = parts
    joined = copy(test)  # its messages are all the training and validation edges
    for key in filter(_pairs_key, test.keys()):
        del joined[key]
        for name, part in (("val", val), ("test", test)):
            joined[f"{name}_{key}"] = part[key]
            if (labels := key.removesuffix("_index")) in part:
                joined[f"{name}_{labels}"] = part[labels]
    return joined


def _pairs_key(key: str) -> re.Match[str] | None:
    return None if key == "edge_index" else _PAIRS.fullmatch(key)


def _held_out_pairs(data: Any, size: int, origin: str) -> Arrays:
    found: dict[str, list[np.ndarray]] = {}
    own_non_edges = {}
    for key in sorted(data.keys()):
        if (match := _pairs_key(key)) is None or match[1] == "train":
            continue
        ends = tensor_to_array(data[key])
        is_for_each_edge = ends.ndim == 3 and match[2] == "neg"
        if (
            (ends.ndim != 2 and not is_for_each_edge)
            or len(ends) != 2
            or ((ends < 0) | (ends >= size)).any()
        ):
            raise UserError(f"{origin}: {key} must be [2, pairs] of nodes from 0 to {size - 1:,}.")
        if is_for_each_edge:
            own_non_edges[match[1] or "test"] = np.moveaxis(ends, 0, -1)
            continue
        labels = np.full(ends.shape[1], match[2] != "neg")
        if not match[2] and (name := key.removesuffix("_index")) in data:
            labels = tensor_to_array(data[name]).ravel() > 0
        if len(labels) != ends.shape[1]:
            raise UserError(f"{origin}: {key} needs one label for each pair.")
        found.setdefault(match[1] or "test", []).append(
            np.vstack([ends, labels]).T.astype(np.int64)
        )
    pairs = {part: np.concatenate(found[part]) for part in sorted(found)}
    pairs = {part: rows for part, rows in pairs.items() if len(rows)}
    for part, non_edges in own_non_edges.items():
        from embedlab.datasets.pair_tables import with_non_edges

        pairs = with_non_edges({part: np.empty((0, 3), int)} | pairs, part, non_edges, origin)
    return pairs


def further_attributes(data: Any, taken: set[str], size: int, directed: bool) -> Any:
    """What is neither the graph itself, nor a label, nor a split. None if there is nothing."""
    import torch
    from torch_geometric.data import Data

    def is_shown(key: str) -> bool:
        return key not in taken and not _NEVER_SHOWN.fullmatch(key) and not _pairs_key(key)

    values = {
        key: value.detach().cpu() if isinstance(value, torch.Tensor) else value
        for key, value in data
        if is_shown(key)
    }
    if not values:
        return None
    attributes = Data(**values, num_nodes=size)
    has_list = isinstance(data.edge_index, torch.Tensor) and data.edge_index.layout == torch.strided
    of_edges = [key for key in values if has_list and data.is_edge_attr(key)]
    if of_edges:  # the edges stay as they were given, since two between one pair may differ
        edge_index = data.edge_index.cpu().long().as_subclass(torch.Tensor)
        if "edge_weight" in data:
            attributes.edge_weight = data.edge_weight.detach().cpu().float().flatten()
            of_edges.append("edge_weight")
        attributes.edge_index = edge_index
        if not directed:
            forward, backward = (
                ends[0] * size + ends[1] for ends in (edge_index, edge_index.flip(0))
            )
            one_way = torch.isin(backward, forward, invert=True).nonzero().flatten()
            attributes.edge_index = torch.cat([edge_index, edge_index.flip(0)[:, one_way]], 1)
            rows = torch.cat([torch.arange(len(forward)), one_way])
            for key in of_edges:
                value = attributes[key]
                picks = (..., rows) if data.__cat_dim__(key, value) == -1 else rows  # as edge_index
                attributes[key] = (
                    [value[r] for r in rows] if isinstance(value, list) else value[picks]
                )
    return attributes
