import linecache
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch_geometric.utils import remove_self_loops, to_undirected

import embedlab
import users_code
from embedlab import UserError
from embedlab.cli.main import main
from embedlab.config.sources import sources
from support import ROOT, communities

DATA = communities()
DATA.edge_index = to_undirected(remove_self_loops(DATA.edge_index)[0])
# So few labels that most of the graph is out of their reach, and pruning is tried.
DATA.train_mask, DATA.val_mask, DATA.test_mask = (
    (torch.arange(240) >= start) & (torch.arange(240) < stop)
    for start, stop in ((0, 6), (6, 9), (9, 240))
)
EXACT = "trainer.keep=last", "model.feature_scaling=none", "model.weight_decay=0"


def network(name, *overrides):
    return "model=pyg", f"model.class_name=users_code.{name}", "trainer.epochs=8", *overrides


def in_a_script(module, *arguments):
    """The losses of a plain training loop."""
    optimizer, losses = torch.optim.Adam(module.train().parameters(), lr=0.01), []
    for _ in range(8):
        optimizer.zero_grad()
        out = module(*arguments)
        out, terms = out if isinstance(out, tuple) else (out, {})
        loss = F.cross_entropy(out[DATA.train_mask], DATA.y[DATA.train_mask]) + sum(terms.values())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def renormalized(edge_index):
    matrix = torch.eye(240).index_put(tuple(edge_index), torch.tensor(1.0))
    return matrix / (matrix.sum(0) * matrix.sum(1, keepdim=True)).sqrt()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, (DATA.x, DATA.edge_index)) for name in ("OwnLayer", "Normed", "Lazy", "Cached")),
        *((name, (DATA.x, DATA.edge_index)) for name in ("Penalized", "pyg_sequential")),
        ("torch_sequential", (DATA.x,)),
        ("OnData", (DATA,)),
        ("OnMatrix", (DATA.x, renormalized(DATA.edge_index).to_sparse())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_network_trains_as_it_would_in_a_script(name, arguments, train):
    settings = network(name, *EXACT, *["model.dropout=0"] * (name == "OnMatrix"))
    untrained = train(*settings, "trainer.epochs=1", "model.lr=1e-30", data=DATA).model
    run = train(*settings, data=DATA)
    for layer in untrained.modules():
        if hasattr(layer, "reset_running_stats"):
            layer.reset_running_stats()
    losses = in_a_script(untrained, *arguments)
    assert run.history[0]["history"]["loss"] == pytest.approx(losses, rel=1e-3)

    out = run.model(*arguments)
    probabilities = (out[0] if name == "Penalized" else out).softmax(1).detach()
    np.testing.assert_allclose(run.output("probabilities"), probabilities, atol=1e-5)
    assert run.embeddings.shape == (240, 12)


def test_hidden_vectors_serve_similar_export_and_the_report(train):
    run = train(*network("Normed", *EXACT), data=DATA)
    hidden = run.model.norm(run.model.conv1(DATA.x, DATA.edge_index)).relu().detach()
    np.testing.assert_allclose(run.embeddings, hidden, atol=1e-5)
    nearest = F.cosine_similarity(hidden[:1], hidden).argsort(descending=True)[1]
    assert run.similar("0", top=1)[0]["name"] == str(nearest.item())
    np.testing.assert_array_equal(np.load(run.export("npz"))["embeddings"], run.embeddings)
    small = train(*network("Normed"), "dataset=karate")
    embedlab.write_report(small.folder, format="svg")
    assert len((small.folder / "pca_2d.csv").read_text("utf-8").splitlines()) == 35


def test_loss_terms_and_logged_numbers_are_in_the_history(train):
    curves = train(*network("Penalized"), data=DATA).history[0]["history"]
    assert (curves["mode"], curves["val_mode"]) == ([1] * 8, [0] * 8)
    assert 0 < curves["size"][-1] < curves["loss"][-1]


def test_a_logged_number_never_replaces_the_tasks_score(train):
    curves = train(*network("Penalized"), data=DATA).history[0]["history"]
    assert curves["accuracy"] == [-1] * 8 and min(curves["val_accuracy"]) >= 0


def test_a_log_softmax_output_predicts_links_as_well_as_logits_do(train):
    aucs = [
        train(*network(name, "task=link", "trainer.epochs=30"), data=DATA).history[0]["history"]
        for name in ("OnData", "Plain")
    ]
    assert aucs[0]["val_loss"][-1] == pytest.approx(aucs[1]["val_loss"][-1], abs=0.1)


def test_an_embedding_is_as_wide_as_the_hidden_layers_under_any_name(train):
    run = train(*network("OnMatrix", "task=link", "model.hidden=5", "trainer.epochs=1"), data=DATA)
    assert run.embeddings.shape == (240, 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (("OnData", "model.hidden=256"), "model.hidden=256 is set, but OnData does not take it"),
        (("Plain", "+model.hiden=3"), "Did you mean 'hidden'"),
        (("Plain", "model.hidden=3", "+model.args.hidden=4"), "the same argument"),
        (("Plain", "+model.args.hidden=wide"), "model.hidden=wide is not valid"),
        (("OwnLayer", "+model.heads=3"), "OwnLayer does not take it"),  # its **kwargs are unread
        (("Faulty",), "missing a required argument: 'fault'"),
        (("Faulty", "+model.fault=width"), r"returns shape \[34, 5\].*\[34, 4\]"),
        (("Faulty", "+model.fault=pair"), "must return its output, or"),
        (("OnPositions",), "needs 'pe'"),
        (("SEEN",), "has no class SEEN"),
        (("Recorder",), "is not a torch module"),
        (("ring", "+model.size=4"), "must return a torch module"),
    ],
)
def test_a_mistake_about_a_network_is_named(settings, message, train):
    with pytest.raises(UserError, match=message):
        train(*network(*settings), "dataset=karate")


def test_keys_reach_a_class_that_hands_its_kwargs_on(train):
    run = train(*network("Normed", "+model.args.hidden=5", "trainer.epochs=1"), "dataset=karate")
    assert run.model.norm.num_features == 5


@pytest.mark.parametrize("fault", ["build", "forward"])
def test_an_exception_in_the_users_code_shows_its_traceback(fault):
    with pytest.raises((ValueError, OSError), match="my own mistake") as caught:
        main(["train", *network("Faulty", f"+model.fault={fault}"), "dataset=karate"])
    assert traceback.extract_tb(caught.tb)[-1].filename == users_code.__file__


def test_a_class_in_a_notebook_trains_and_may_be_defined_again(train, monkeypatch):
    for hidden in (3, 4):
        cell = {"__name__": "__main__", "Plain": users_code.Plain}
        code = "class Net(Plain):\n def __init__(self, in_dim, out_dim):\n"
        exec(f"{code}  super().__init__(in_dim, out_dim, {hidden})", cell)
        monkeypatch.setattr(sys.modules["__main__"], "Net", cell["Net"], raising=False)
        run = train("model=pyg", "model.class_name=__main__.Net", "trainer.epochs=1", data=DATA)
        assert isinstance(run.model, cell["Net"]) and run.embeddings.shape[1] == hidden


def test_an_edit_to_a_class_in_a_notebook_is_noticed(monkeypatch):
    def digest(hidden):
        code = f"class Net:\n def __init__(self):\n  self.hidden = {hidden}\n"
        # As IPython does, for tracebacks.
        monkeypatch.setitem(linecache.cache, "<cell>", (0, None, code.splitlines(True), "<cell>"))
        cell = {"__name__": "__main__"}
        exec(compile(code, "<cell>", "exec"), cell)
        monkeypatch.setattr(sys.modules["__main__"], "Net", cell["Net"], raising=False)
        config = {"model": {"_target_": "__main__.Net"}}
        return sources(config, trust=True, keys=("model",))["__main__.Net"].on_disk

    assert digest(3) == digest(3) != digest(4)


def test_a_buffer_that_holds_infinity_is_no_divergence(train, monkeypatch):
    class Masked(users_code.Plain):
        def __init__(self, in_channels, out_channels):
            super().__init__(in_channels, out_channels)
            self.register_buffer("mask", torch.tensor([0, -torch.inf]))

    monkeypatch.setattr(users_code, "Masked", Masked, raising=False)
    assert train(*network("Masked"), data=DATA).weights["mask"][1] == -np.inf


@pytest.mark.parametrize(("name", "width"), [("GraphSAGE", 240), ("GIN", 240), ("EdgeCNN", 64)])
def test_without_features_x_is_an_identity_matrix_only_if_it_stays_sparse(name, width, train):
    data = DATA.clone()
    del data.x
    data.num_nodes = 240
    run = train("model=pyg", f"model.class_name={name}", "trainer.epochs=1", data=data)
    assert run.model.in_channels == width
    assert ("node_vectors.learned" in run.weights) == (width == 64)


def test_each_of_pygs_sequentials_runs_its_own_layers(train, write):
    for layers in (2, 3):
        settings = network("pyg_sequential", f"model.layers={layers}", "trainer.epochs=1")
        assert train(*settings, "dataset=karate").output("probabilities").shape == (34, 4)
    for inputs in ("x, edge_index", "x, edge_index, edge_weight"):
        write(
            f"_target_: torch_geometric.nn.Sequential\ninput_args: {inputs}\nmodules:\n"
            f"- [{{_target_: torch_geometric.nn.GCNConv, in_channels: -1, out_channels: 4}}, "
            f"'{inputs} -> x']\n",
            "conf/model/layers.yaml",
        )
        run = train("-cd=conf", "model=layers", "dataset=lesmis", "task=link", "trainer.epochs=1")
        is_unweighted = any("weights are ignored" in text for text in run.metrics["warnings"])
        assert is_unweighted == ("edge_weight" not in inputs)


def test_init_starts_from_a_runs_weights(train):
    first = train(*network("Normed", *EXACT), data=DATA)
    again = network("Normed", *EXACT, f"init={first.folder}", "trainer.epochs=1", "model.lr=1e-30")
    name = "conv2.lin.weight"
    np.testing.assert_array_equal(train(*again, data=DATA).weights[name], first.weights[name])

    other = train(*again, data=communities(classes=5))
    assert other.weights[name].shape == (5, 12)
    assert (other.weights["conv1.lin.weight"] == first.weights["conv1.lin.weight"]).all()
    with pytest.raises(UserError, match="another split"):
        train(*again, "task.split=random", data=DATA)
    with pytest.raises(UserError, match=r"conv1.bias is \[12\] there, and \[7\] here"):
        train(*again, "+model.args.hidden=7", data=DATA)


def test_the_module_of_someone_elses_run_is_built_only_when_trusted(train):
    folder = train(*network("Plain", "trainer.epochs=1"), "dataset=karate").folder
    assert embedlab.load(folder).predict("0")
    with pytest.raises(UserError, match="--trust"):
        _ = embedlab.load(folder).model
    assert not embedlab.load(folder, trust=True).model.training


def test_each_of_our_networks_runs_without_embedlab():
    files = set((ROOT / "src/embedlab/models/gnn").glob("[!_]*.py"))
    copies = [file for file in sorted(files) if file.stem not in ("label_propagation", "heuristic")]
    for file in copies:
        Path(file.name).write_bytes(file.read_bytes())
    script = """
import importlib, sys, torch
sys.modules["embedlab"] = None
for name in sys.argv[1:]:
    classes = {key.lower(): value for key, value in vars(importlib.import_module(name)).items()}
    network = classes[name.replace("_", "")](5, 3)
    graph = torch.eye(9).to_sparse() if name == "grand" else torch.randint(9, (2, 20))
    arguments = torch.rand(9, 5), graph
    out = network(*arguments)
    (out[0] if isinstance(out, tuple) else out).sum().backward()
    assert network.eval()(*arguments).shape == (9, 3), name
"""
    assert len(copies) >= 6
    subprocess.run([sys.executable, "-c", script, *(file.stem for file in copies)], check=True)
