"""The PyG `Batch` that a network is given, cut from a collection of graphs."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch_geometric.data import Batch, Data

from embedlab.accelerate.graphs import Blocks, PreparedGraph, register
from embedlab.console import log
from embedlab.contracts.graph import densify
from embedlab.contracts.graphs import GraphStore, TrainingGraphs, cut, offsets_of
from embedlab.contracts.results import Arrays
from embedlab.errors import UserError
from embedlab.kernels.transfer import upload
from embedlab.networks.features import Scaler, Scaling
from embedlab.networks.inputs import add_matrices, renormalized

_FEATURES = "x", "edge_attr"
_MOST_CATEGORIES = 256  # a column of whole numbers with more values holds measurements
_DEGREES = 32  # higher ones share a flag


class OneHot(NamedTuple):
    """Column `c` has the flags `offsets[c]:offsets[c + 1]`, for those sorted `categories`."""

    categories: np.ndarray
    offsets: np.ndarray

    def places(self, codes: np.ndarray) -> np.ndarray:
        """Of each code's flag. One that training never met gets a place past the end."""
        if codes.shape[1] != len(self.offsets) - 1:
            raise UserError(
                f"The data has {codes.shape[1]:,} columns of categories, and the run was trained "
                f"on {len(self.offsets) - 1:,}."
            )
        places = np.empty(codes.shape, np.int32)
        for column, start in enumerate(self.offsets[:-1]):
            known = self.categories[start : self.offsets[column + 1]]
            at = np.searchsorted(known, codes[:, column]).clip(max=len(known) - 1)
            places[:, column] = np.where(
                known[at] == codes[:, column], start + at, self.offsets[-1]
            )
        return places

    def flags(self, places: np.ndarray) -> np.ndarray:
        table = np.zeros((len(places), self.offsets[-1] + 1), np.float32)
        np.put_along_axis(table, places, 1, axis=1)
        return np.ascontiguousarray(table[:, :-1])


class GraphBatches:
    """Whole-number features are categories, and become one-hot unless `keep_codes`."""

    def __init__(self, graphs: TrainingGraphs, scaling: Scaling, keep_codes: bool) -> None:
        self.store = graphs.store
        self.one_hots: dict[str, OneHot] = {}
        self.fitted: Arrays = {}
        self.sizes: dict[str, int] = {}
        for name, size in zip(_FEATURES, ("in_channels", "edge_dim"), strict=True):
            if name in self.store.attributes:
                self.sizes[size] = self._encode(name, graphs, scaling, keep_codes)
        if "x" not in self.store.attributes:
            log.info("Features: none, so x holds each node's degree")
            self.store = self.store.with_values("x", _degree_features(self.store))
            self.sizes["in_channels"] = _DEGREES + 1

    def names(self) -> set[str]:
        return {*self.store.attributes, "batch", "ptr"}

    def batch(self, rows: np.ndarray, matrices: Iterable[str], device: torch.device) -> Data:
        part, data = self.store.take(rows), Batch(_base_cls=Data)
        data._num_graphs, data._slice_dict, data._inc_dict = len(rows), {}, {}
        for name, (values, offsets, _, increments) in part.attributes.items():
            values = part.joined(name)
            if name in self.one_hots:
                values = self.one_hots[name].flags(values)
            data[name] = values.tolist() if values.dtype == object else torch.from_numpy(values)
            # These two let `to_data_list` take the batch apart.
            data._slice_dict[name] = torch.from_numpy(offsets)
            steps = None if increments is None else torch.from_numpy(offsets_of(increments)[:-1])
            data._inc_dict[name] = steps
        data.batch = torch.from_numpy(np.repeat(np.arange(len(rows)), part.sizes))
        data._store._num_nodes = part.sizes.tolist()
        data.num_nodes = len(data.batch)
        data.ptr = torch.from_numpy(offsets_of(part.sizes))
        if matrices:
            add_matrices(data, matrices, renormalized(data))
        if device.type != "cpu":
            return data.apply(lambda part: _sent(part, device))
        nodes, size = cut(self._node_offsets, rows)[1], int(self._node_offsets[-1])
        register(data.edge_index, None, Blocks(self._whole, size, nodes, data.edge_index))
        return data

    @cached_property
    def _node_offsets(self) -> np.ndarray:
        return offsets_of(self.store.sizes)

    @cached_property
    def _whole(self) -> PreparedGraph:
        return PreparedGraph(torch.from_numpy(self.store.joined("edge_index")), None)

    def _encode(self, name: str, graphs: TrainingGraphs, scaling: Scaling, keep_codes: bool) -> int:
        """Returns the width."""
        attribute = self.store.attributes[name]
        is_whole = attribute.values.dtype.kind in "iu"
        values = attribute.values.reshape(
            len(attribute.values), int(np.prod(attribute.values.shape[1:]))
        )
        if is_whole and keep_codes:
            return values.shape[1]
        fitted = graphs.fitted
        if fitted is None:
            owners = np.repeat(np.arange(len(self.store)), np.diff(attribute.offsets))
            fitted = _fit(name, values[np.isin(owners, graphs.rows)], scaling)
        self.fitted |= {key: array for key, array in fitted.items() if f".{name}." in key}
        if scaler := Scaler.from_arrays(fitted, name):
            encoded = densify(scaler(values.astype(np.float32)))
        elif f"fitted.{name}.categories" in fitted:
            one_hot = OneHot(*(fitted[f"fitted.{name}.{field}"] for field in OneHot._fields))
            self.one_hots[name], encoded = one_hot, one_hot.places(values)
        else:
            raise UserError(f"The data has {name}, and the run was trained without such values.")
        self.store = self.store.with_values(name, encoded, like=name)
        return len(one_hot.categories) if name in self.one_hots else encoded.shape[1]


def _fit(name: str, training: np.ndarray, scaling: Scaling) -> Arrays:
    if not len(training):
        raise UserError(f"No training graph has a row of {name}.")
    if training.dtype.kind in "iu":
        columns = list(map(np.unique, training.T))
        if max(map(len, columns)) <= _MOST_CATEGORIES:
            log.info(f"Features: {name} holds whole numbers, which are made one-hot as categories")
            one_hot = OneHot(np.concatenate(columns), offsets_of(list(map(len, columns))))
            return {f"fitted.{name}.{field}": array for field, array in one_hot._asdict().items()}
    are_flags = scaling == "auto" and np.isin(training, (0, 1)).all()
    return Scaler.fit(training.astype(np.float32), "none" if are_flags else scaling).to_arrays(name)


def _degree_features(store: GraphStore) -> np.ndarray:
    degrees = np.bincount(store.joined("edge_index")[1], minlength=store.sizes.sum())
    flags = np.eye(_DEGREES, dtype=np.float32)[degrees.clip(max=_DEGREES - 1)]
    return np.column_stack([flags, np.log1p(degrees, dtype=np.float32)])


def _sent(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    return upload(tensor, device) if tensor.layout == torch.strided else tensor.to(device)
