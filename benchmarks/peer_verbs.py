"""What a user would write in place of each verb: `peer_verbs.py FUNCTION FOLDER`.

Each function imports only what it needs. It reads the files of `verbs.py`, and what an earlier
function saved beside them.
"""

import os
import sys
from itertools import islice
from pathlib import Path

WORKERS = len(os.sched_getaffinity(0))


def _graph():
    import pandas
    import torch
    from torch_geometric.data import Data
    from torch_geometric.utils import to_undirected

    edges, x, y = (pandas.read_csv(f"{name}.csv") for name in ("edges", "features", "labels"))
    part = torch.arange(len(y)) // 10 % 10
    return Data(
        x=torch.tensor(x.to_numpy()[:, 1:], dtype=torch.float32),
        edge_index=to_undirected(torch.tensor(edges.to_numpy().T)),
        y=torch.tensor(y.label.to_numpy()),
        train_mask=part < 8,
        val_mask=part == 8,
        test_mask=part == 9,
    )


def _parts():
    from pyg_loop import Form, parts_of

    return parts_of(_graph(), Form())


def train_gcn() -> None:
    import pyg_gcn

    pyg_gcn.run(_parts(), 0)


def _adam(model):
    import torch

    return torch.optim.Adam(model.parameters(), lr=0.01, fused=True)


def _sage(out_channels: int):
    from torch_geometric.nn import GraphSAGE

    return GraphSAGE(48, 64, num_layers=2, out_channels=out_channels)


def _csr(edge_index, size: int):
    from torch_geometric.utils import to_torch_csr_tensor

    return to_torch_csr_tensor(edge_index, size=size)


def _fit(model, train_loss, validate, epochs: int = 200) -> None:
    import torch

    optimizer = _adam(model)
    for _ in range(epochs):
        for loss in train_loss():
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            validate()


def train_values() -> None:
    import pandas
    import torch

    data, model = _graph(), _sage(1)
    adj_t = _csr(data.edge_index, data.num_nodes)
    y = torch.tensor(pandas.read_csv("values.csv").label.to_numpy(), dtype=torch.float32)

    def error(mask):
        return (model(data.x, adj_t)[:, 0] - y)[mask].square().mean()

    _fit(model, lambda: [error(data.train_mask)], lambda: error(data.val_mask).item())
    torch.save(model.state_dict(), "peer.pt")


def predict_new() -> None:
    import torch

    data, model = _graph(), _sage(1).requires_grad_(False)
    model.load_state_dict(torch.load("peer.pt"))
    values = model(data.x, _csr(data.edge_index, data.num_nodes))[:, 0].tolist()
    print("\n".join(f"{node}\t{value:.4f}" for node, value in enumerate(values)))


def train_pairs() -> None:
    """As ours, a step takes at most 16,384 edges."""
    import torch
    from sklearn.metrics import roc_auc_score
    from torch.nn.functional import binary_cross_entropy_with_logits, embedding
    from torch_geometric.transforms import RandomLinkSplit

    train, val, _ = RandomLinkSplit(0.1, 0.1, is_undirected=True)(_graph())
    model, adj_t = _sage(64), _csr(train.edge_index, train.num_nodes)

    def scores(pairs):
        first, second = embedding(pairs, model(train.x, adj_t))
        return (first * second).sum(1)

    def loss():
        edges = train.edge_index[:, torch.randint(train.num_edges, (min(train.num_edges, 2**14),))]
        pairs = torch.cat([edges, torch.randint_like(edges, train.num_nodes)], 1)
        is_edge = torch.arange(pairs.shape[1]) < edges.shape[1]
        yield binary_cross_entropy_with_logits(scores(pairs), is_edge.float())

    _fit(model, loss, lambda: roc_auc_score(val.edge_label, scores(val.edge_label_index)))


def train_sampled() -> None:
    from torch.nn.functional import cross_entropy
    from torch_geometric.loader import NeighborLoader

    data, model = _graph(), _sage(10)
    loader = NeighborLoader(data, [15, 10], data.train_mask, batch_size=1024, shuffle=True)
    adj_t = _csr(data.edge_index, data.num_nodes)

    def losses():
        for batch in loader:
            output = model(batch.x, _csr(batch.edge_index.flip(0), batch.num_nodes))
            yield cross_entropy(output[: batch.batch_size], batch.y[: batch.batch_size])

    _fit(model, losses, lambda: model(data.x, adj_t), epochs=10)


def train_graphs() -> None:
    import pandas
    import torch
    from torch.nn.functional import cross_entropy
    from torch_geometric.data import Data
    from torch_geometric.loader import DataLoader
    from torch_geometric.nn import GIN, global_mean_pool

    bonds, atoms, y = (
        torch.tensor(pandas.read_csv(f"{name}.csv").to_numpy())
        for name in ("bonds", "atoms", "toxic")
    )
    tables = (rows.split(rows[:, 0].bincount().tolist()) for rows in (bonds, atoms))
    graphs = [
        Data(nodes[:, 2:].float(), torch.cat([edges[:, 1:], edges[:, [2, 1]]]).T, y=label[1:])
        for edges, nodes, label in zip(*tables, y, strict=True)
    ]
    model, tenth = GIN(8, 64, num_layers=2, out_channels=2), len(graphs) // 10
    train = DataLoader(graphs[2 * tenth :], 64, shuffle=True)
    val = list(DataLoader(graphs[:tenth], 256))

    def losses(batches):
        for batch in batches:
            output = global_mean_pool(model(batch.x, batch.edge_index), batch.batch)
            yield cross_entropy(output, batch.y)

    _fit(model, lambda: losses(train), lambda: list(losses(val)), epochs=10)


def reproduce() -> None:
    import pyg_gcn
    from pyg_loop import on_all_cores

    parts = _parts()
    on_all_cores(lambda seed: pyg_gcn.run(parts, seed), range(4))


def tune() -> None:
    import optuna

    import pyg_gcn
    from pyg_loop import on_all_cores

    parts = _parts()
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    trials = [study.ask() for _ in range(6)]  # so few are all random, and can run side by side
    settings = [
        {"p": t.suggest_float("p", 0, 0.8), "lr": t.suggest_float("lr", 1e-3, 0.1, log=True)}
        for t in trials
    ]
    scores = on_all_cores(lambda given: pyg_gcn.run(parts, 0, **given), settings)
    for trial, score in zip(trials, scores, strict=True):
        study.tell(trial, score)
    pyg_gcn.run(parts, 1, **study.best_params)


def train_walks() -> None:
    import fastnode2vec

    pairs = [line.split(",") for line in Path("edges.csv").read_text().split()[1:]]
    graph = fastnode2vec.Graph(pairs, False, False, verbose=False)
    model = fastnode2vec.Node2Vec(graph, 128, 80, 10, workers=WORKERS, negative=5)
    model.train(10, verbose=False)
    model.wv.save("peer.kv")


def train_links() -> None:
    import pandas
    import torch
    from torch_geometric.data import HeteroData
    from torch_geometric.transforms import ToUndirected

    import pyg_links

    table, data = pandas.read_csv("ratings.csv").drop_duplicates(["user", "item"]), HeteroData()
    (user, users), (item, items) = table.user.factorize(), table.item.factorize()
    data["user"].num_nodes, data["movie"].x = len(users), torch.ones(len(items), 1)
    data[pyg_links.RATES].edge_index = torch.stack([torch.tensor(user), torch.tensor(item)])
    list(islice(pyg_links.epochs(ToUndirected()(data), "cpu"), 5))  # as many as the tutorial


def train_text() -> None:
    import fasttext

    lines = Path("texts.tsv").read_text().splitlines(keepends=True)[1:]
    tenth = len(lines) // 10
    for name, part in (("train", lines[2 * tenth :]), ("test", lines[:tenth])):
        Path(f"{name}.txt").write_text("".join(f"__label__{line}" for line in part))
    settings = {"dim": 16, "wordNgrams": 2, "lr": 0.5, "thread": WORKERS, "verbose": 0}
    model = fasttext.train_supervised("train.txt", epoch=3, **settings)
    model.test("test.txt")
    model.save_model("peer.bin")


def predict_text(texts: tuple[str, ...] = ("w1 w2",)) -> None:
    import fasttext

    answers = fasttext.load_model("peer.bin").predict(list(texts))
    for text, (label,), (probability,) in zip(texts, *answers, strict=True):
        print(f"{text}\t{label}\t{probability:.4f}")


def predict_file() -> None:
    predict_text(tuple(Path("queries.txt").read_text().splitlines()))


def _vectors():
    from gensim.models import KeyedVectors

    return KeyedVectors.load("peer.kv")


def similar() -> None:
    print(_vectors().most_similar("1"))


def export() -> None:
    _vectors().save_word2vec_format("peer.txt")


def report() -> None:
    """Only the two maps, and of no more points than ours shows."""
    from matplotlib.figure import Figure
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    vectors = _vectors().get_normed_vectors()[:10_000]
    for name, method in (("pca", PCA(2)), ("tsne", TSNE(max_iter=500, n_jobs=WORKERS))):
        figure = Figure()
        figure.subplots().scatter(*method.fit_transform(vectors).T, s=2)
        figure.savefig(f"{name}.png", dpi=200)


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    globals()[sys.argv[1]]()
