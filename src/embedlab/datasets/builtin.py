"""Small datasets that come with our dependencies, and need no download."""

from embedlab.contracts.graph import Dataset, Graph
from embedlab.datasets.pyg import graph_from_data


class Karate(Dataset):
    """Zachary's karate club as PyG ships it: one training node in each of four communities."""

    def load(self) -> Graph:
        from torch_geometric.datasets import KarateClub

        return graph_from_data(KarateClub()[0], directed=False, origin="karate")


class LesMiserables(Dataset):
    """Knuth's 77 characters, linked by how often they appear together."""

    def load(self) -> Graph:
        import networkx

        from embedlab.datasets.networks import edges_of

        return edges_of(networkx.les_miserables_graph(), "lesmis").to_graph(directed=False)
