"""What every source of many graphs goes through."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from embedlab.console import log
from embedlab.contracts.data import Partition
from embedlab.contracts.graphs import Attribute, Graphs, GraphStore, offsets_of
from embedlab.datasets import assemble
from embedlab.errors import UserError

_NOT_SHOWN = {"y", "num_nodes", "name", "batch", "ptr"}


def graphs_from_pyg(given: Any, directed: bool, origin: str) -> Graphs:
    """From a list or a dataset of `Data`, with its `get_idx_split` if it has one."""
    import torch
    from torch_geometric.data import Data

    graphs = [given[row] for row in range(len(given))]
    if others := [graph for graph in graphs if not isinstance(graph, Data)]:
        raise UserError(f"{origin} must hold PyG's Data, and not a {type(others[0]).__name__}.")
    keys = dict.fromkeys(key for graph in graphs for key in graph.keys())  # noqa: SIM118
    if "edge_index" not in keys:
        raise UserError(f"The graphs of {origin} need an edge_index.")
    store = GraphStore.of_pyg(graphs, sorted(keys.keys() - _NOT_SHOWN))
    has_names = all(isinstance(graph.get("name"), str | int) for graph in graphs)
    names = [str(graph.name) for graph in graphs] if has_names else []
    names = names if len(set(names)) == len(graphs) else assemble.numbered(len(graphs))
    targets = None
    if "y" in keys:
        rows = [torch.as_tensor(graph.y).flatten() if "y" in graph else None for graph in graphs]
        width = next(len(row) for row in rows if row is not None)
        if any(row is not None and len(row) != width for row in rows):
            raise UserError(f"In {origin}, y must be the target of a whole graph, of one length.")
        if width > 1 and (store.sizes == width).all():
            log.warning(
                f"{origin}: y has a value for each node, but is read as the graph's targets"
            )
        blank = torch.full((width,), torch.nan)
        targets = torch.stack(
            [blank if row is None else row.detach().cpu() for row in rows]
        ).numpy()
    split = given.get_idx_split() if hasattr(given, "get_idx_split") else None
    return assembled(names, store, targets, split, directed, origin)


def assembled(
    names: list[str],
    store: GraphStore,
    targets: np.ndarray | None,
    split: Any,
    directed: bool,
    origin: str,
) -> Graphs:
    """`targets` has a row a graph. `split` has the rows of "train", "valid" and "test"."""
    graphs = Graphs(names, checked_store(store, names, directed, origin))
    if targets is not None:
        graphs = replace(graphs, **assemble.checked_targets(targets, len(names), origin, "graph"))
    if split is not None:
        parts = [
            split.get(key) for key in ("train", "valid" if "valid" in split else "val", "test")
        ]
        masks = [
            None if p is None else assemble.mask_of(np.asarray(p), len(names), origin)
            for p in parts
        ]
        found: Sequence[Partition] = assemble.partitions_from_masks(
            masks, graphs.has_target(), origin
        )
        graphs = replace(graphs, partition=next(iter(found), None))
    return graphs


def checked_store(store: GraphStore, names: list[str], directed: bool, origin: str) -> GraphStore:
    if not store.sizes.all():
        raise UserError(f"{origin}: the graph '{names[store.sizes.argmin()]}' has no nodes.")
    edge_index, offsets, *_ = store.attributes["edge_index"]
    if edge_index.ndim != 2 or len(edge_index) != 2 or edge_index.dtype.kind not in "iu":
        raise UserError(f"{origin}: edge_index must be whole numbers of shape [2, edges].")
    owners = np.repeat(np.arange(len(store)), np.diff(offsets))
    if (outside := ((edge_index < 0) | (edge_index >= store.sizes[owners])).any(0)).any():
        name = names[owners[outside.argmax()]]
        raise UserError(f"{origin}: an edge of the graph '{name}' names a node that it lacks.")
    for name, rows in (("x", offsets_of(store.sizes)), ("edge_attr", offsets)):
        if attribute := store.attributes.get(name):
            if not np.array_equal(attribute.offsets, rows):
                raise UserError(f"{origin}: {name} needs a row for each {name[:-5] or 'node'}.")
            if attribute.values.dtype.kind == "f" and not np.isfinite(attribute.values).all():
                raise UserError(f"{origin} has features that are not finite, in {name}.")
    return store if directed else _both_ways(store, owners)


def _both_ways(store: GraphStore, owners: np.ndarray) -> GraphStore:
    """An edge that is listed one way gets its reverse, with the same features."""
    sources, targets = store.joined("edge_index")
    size, edges = store.sizes.sum(), store.attributes["edge_index"]
    one_way = np.flatnonzero(~np.isin(targets * size + sources, sources * size + targets))
    if not len(one_way):
        return store
    rows = np.concatenate([np.arange(len(owners)), one_way])
    order = np.argsort(owners[rows], kind="stable")
    offsets = offsets_of(np.bincount(owners[rows], minlength=len(store)))
    attributes = dict(store.attributes)
    for name, attribute in store.attributes.items():
        if "edge" in name and np.array_equal(attribute.offsets, edges.offsets):
            attributes[name] = Attribute(
                attribute.values.take(rows[order], attribute.axis), offsets, *attribute[2:]
            )
    both = np.concatenate([edges.values, edges.values[::-1, one_way]], 1)
    attributes["edge_index"] = edges._replace(values=both[:, order], offsets=offsets)
    return replace(store, attributes=attributes)
