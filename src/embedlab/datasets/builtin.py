"""Small datasets that come with our dependencies, and need no download."""

import numpy as np

from embedlab.contracts.data import Dataset, Partition
from embedlab.contracts.graph import Graph
from embedlab.contracts.ratings import Context, Ratings
from embedlab.contracts.texts import Texts
from embedlab.datasets.assemble import numbered

_KARATE_COMMUNITIES = "1111333101311100310101002200200200"  # by modularity, after Kipf and Welling


class Karate(Dataset):
    """Zachary's karate club as PyG ships it: one training node in each of four communities.

    Importing PyG for it would take longer than all the rest of a run.
    """

    def load(self) -> Graph:
        import networkx

        adjacency = networkx.to_scipy_sparse_array(networkx.karate_club_graph(), None, "f", None)
        size, labels = len(_KARATE_COMMUNITIES), np.array(list(map(int, _KARATE_COMMUNITIES)))
        train = np.sort(np.unique(labels, return_index=True)[1])
        parts = Partition(train, train[:0], np.setdiff1d(np.arange(size), train))
        features = np.eye(size, dtype=np.float32)
        return Graph(numbered(size), adjacency, False, features, labels, numbered(4), parts)


class LesMiserables(Dataset):
    """Knuth's 77 characters, linked by how often they appear together."""

    def load(self) -> Graph:
        import networkx

        from embedlab.datasets.networks import edges_of

        return edges_of(networkx.les_miserables_graph(), "lesmis").to_graph(directed=False)


class SouthernWomen(Dataset):
    """Which of 18 women went to which of 14 events (Davis, Gardner and Gardner 1941)."""

    kind = "ratings"

    def load(self) -> Ratings:
        import networkx

        network = networkx.davis_southern_women_graph()
        women, events = network.graph["top"], network.graph["bottom"]
        pairs = [
            (u, i)
            for u, woman in enumerate(women)
            for i, event in enumerate(events)
            if network.has_edge(woman, event)
        ]
        user, item = np.array(pairs, np.int32).T
        return Ratings(
            women, events, events, user, item, None, None, Context([len(women), len(events)])
        )


class Phrases(Dataset):
    """Six phrases: too few to hold any out."""

    kind = "texts"

    def load(self) -> Texts:
        good, bad = (
            ["good film", "great acting", "good story"],
            ["bad film", "awful acting", "bad story"],
        )
        return Texts(bad + good, np.repeat([0, 1], 3), ["bad", "good"])
