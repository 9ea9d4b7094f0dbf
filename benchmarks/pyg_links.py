"""The peer: PyG's tutorial on heterogeneous link prediction.

On a CPU it samples with LinkNeighborLoader, which needs the `sparse` extra. On a GPU it
runs on the full graph in batches of 4,096, which is far faster there.
"""

import time

import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkNeighborLoader
from torch_geometric.nn import SAGEConv, to_hetero
from torch_geometric.transforms import RandomLinkSplit

RATES = "user", "rates", "movie"


class Sage(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = SAGEConv(64, 64), SAGEConv(64, 64)

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(x, edge_index).relu(), edge_index)


class Tutorial(torch.nn.Module):
    def __init__(self, data: HeteroData) -> None:
        super().__init__()
        self.users, self.movies = (torch.nn.Embedding(data[k].num_nodes, 64) for k in RATES[::2])
        self.genres = torch.nn.Linear(data["movie"].num_features, 64)
        self.sage = to_hetero(Sage(), data.metadata())

    def forward(self, data: HeteroData, pairs: torch.Tensor) -> torch.Tensor:
        movies = self.movies(data["movie"].ids) + self.genres(data["movie"].x)
        h = self.sage({"user": self.users(data["user"].ids), "movie": movies}, data.edge_index_dict)
        return (h["user"][pairs[0]] * h["movie"][pairs[1]]).sum(1)


def full_graph_batches(train: HeteroData):
    for pairs in (
        train[RATES].edge_label_index.T[torch.randperm(len(train[RATES].edge_label))].split(4096)
    ):
        noise = [torch.randint_like(pairs[:, 0].repeat(2), train[k].num_nodes) for k in RATES[::2]]
        examples = torch.cat([pairs.T, torch.stack(noise)], 1)
        yield (
            train,
            examples,
            (torch.arange(3 * len(pairs), device=pairs.device) < len(pairs)).float(),
        )


def run(data: HeteroData, device: str) -> tuple[float, float]:
    """The seconds that training took, and the test AUC."""
    torch.manual_seed(0)
    for kind in RATES[::2]:
        data[kind].ids = torch.arange(data[kind].num_nodes)
    train, _, test = RandomLinkSplit(
        0.1,
        0.1,
        disjoint_train_ratio=0.3,
        neg_sampling_ratio=2.0,
        add_negative_train_samples=False,
        edge_types=RATES,
        rev_edge_types=("movie", "rev_rates", "user"),
    )(data)
    model = Tutorial(data).to(device)
    sampled = device == "cpu"
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3 if sampled else 1e-2, fused=True)

    def batches():
        if not sampled:
            return full_graph_batches(train.to(device))
        edges = RATES, train[RATES].edge_label_index
        loader = LinkNeighborLoader(
            train,
            [20, 10],
            edges,
            train[RATES].edge_label,
            neg_sampling_ratio=2.0,
            batch_size=128,
            shuffle=True,
        )
        return ((b, b[RATES].edge_label_index, b[RATES].edge_label) for b in loader)

    started = time.perf_counter()
    for _ in range(5 if sampled else 30):
        for graph, pairs, labels in batches():
            optimizer.zero_grad()
            loss = torch.nn.functional.binary_cross_entropy_with_logits(model(graph, pairs), labels)
            loss.backward()
            optimizer.step()
    loss.item()

    seconds, test = time.perf_counter() - started, test.to(device)
    scores = model(test, test[RATES].edge_label_index).detach().cpu()
    return seconds, roc_auc_score(test[RATES].edge_label.cpu(), scores)
