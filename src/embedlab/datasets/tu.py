"""Collections in the layout of TUDataset (Morris et al. 2020)."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from embedlab.contracts.data import Dataset
from embedlab.contracts.graphs import Graphs, GraphStore, offsets_of
from embedlab.datasets.assemble import numbered
from embedlab.datasets.bundle import Bundle, plain_name, read_numbers
from embedlab.datasets.download import Remote, data_folder
from embedlab.datasets.many_graphs import assembled
from embedlab.errors import UserError

_SOURCE = "https://www.chrsmrrs.com/graphkerneldatasets"


@dataclass(frozen=True)
class TU(Dataset):
    kind = "graphs"

    name: str | None
    path: Path | None
    attributes: bool

    def load(self) -> Graphs:
        bundle = Bundle(self.path or self._fetch())
        stems = [name.removesuffix("A.txt") for name in bundle.names if name.endswith("_A.txt")]
        if len(stems) != 1:
            raise UserError(f"{bundle.path} must hold one file whose name ends in _A.txt.")

        def read(part: str) -> np.ndarray | None:
            name = f"{stems[0]}{part}.txt"
            return read_numbers(bundle.read(name), name) if name in bundle.names else None

        edges, owners, origin = read("A"), read("graph_indicator"), bundle.path.name
        if edges is None or owners is None:
            raise UserError(f"{bundle.path} has no {stems[0]}graph_indicator.txt.")
        edges, owners = edges.T.astype(np.int64) - 1, owners.ravel().astype(np.int64) - 1
        is_valid = len(edges) == 2 and 0 <= edges.min() <= edges.max() < len(owners)
        if not is_valid or owners[0] or not np.isin(np.diff(owners), (0, 1)).all():
            raise UserError(f"{origin} must count its nodes and graphs from 1, graph by graph.")
        sizes, order = np.bincount(owners), np.argsort(owners[edges[0]], kind="stable")
        x, edge_attr = (
            _features(
                read(f"{of}_labels"),
                read(f"{of}_attributes") if self.attributes else None,
                rows,
                origin,
            )
            for of, rows in (("node", np.arange(len(owners))), ("edge", order))
        )
        of_edge = owners[edges[0, order]]
        counts, within = (
            np.bincount(of_edge, minlength=len(sizes)),
            edges[:, order] - offsets_of(sizes)[of_edge],
        )
        targets = read("graph_labels")
        targets = read("graph_attributes") if targets is None else targets
        if targets is not None and targets.dtype.kind == "i" and targets.shape[1] == 1:
            targets = targets.astype(str)  # here, a negative label is a class like any other
        store = GraphStore.of_arrays(sizes, counts, within, x, edge_attr)
        return assembled(numbered(len(sizes)), store, targets, None, False, origin)

    def _fetch(self) -> Path:
        name = plain_name(self.name, "dataset.name=PROTEINS")
        if (unpacked := data_folder() / "tu" / name).is_dir():
            return unpacked
        return Remote(f"tu/{name}.zip", f"{_SOURCE}/{name}.zip", is_zipfile).fetch()


def _features(
    labels: np.ndarray | None, attributes: np.ndarray | None, rows: np.ndarray, origin: str
) -> np.ndarray | None:
    """As in PyG: any attributes, and then the labels, one-hot."""
    blocks = [] if attributes is None else [attributes]
    for column in () if labels is None else labels.T:
        blocks.append(column[:, None] == np.arange(column.min(), column.max() + 1))
    if any(len(block) != len(rows) for block in blocks):
        raise UserError(
            f"{origin}: a file of labels or attributes should have {len(rows):,} lines."
        )
    return np.hstack(blocks, dtype=np.float32)[rows] if blocks else None
