"""Random graphs of any size, for timing."""

from dataclasses import dataclass

import numpy as np

from embedlab.console import silenced
from embedlab.contracts.data import Dataset
from embedlab.contracts.graph import Graph
from embedlab.contracts.values import Count, Fraction, Length, Natural
from embedlab.datasets.assemble import adjacency_from_edges, numbered
from embedlab.limits import require_memory


@dataclass(frozen=True)
class Generated(Dataset):
    """Node `i` has class `i % classes`. A share `inside` of the edges is moved into a class."""

    nodes: Length
    edges: Count
    classes: Length
    inside: Fraction
    width: Natural

    def load(self) -> Graph:
        require_memory(80 * self.edges + 8 * self.nodes * self.width, "This graph")
        rng, labels = np.random.default_rng(0), np.arange(self.nodes) % self.classes
        sources, targets = rng.integers(self.nodes, size=(2, self.edges), dtype=np.int32)
        moved = rng.random(self.edges) < self.inside
        targets = (targets + moved * ((sources - targets) % self.classes)) % self.nodes
        with silenced():
            adjacency = adjacency_from_edges(sources, targets, None, self.nodes, False, "generated")
        x = None
        if self.width:
            centres = rng.standard_normal((self.classes, self.width), "f") / self.width**0.5
            x = rng.standard_normal((self.nodes, self.width), "f")
            x += centres[labels]
        return Graph(numbered(self.nodes), adjacency, False, x, labels, numbered(self.classes))
