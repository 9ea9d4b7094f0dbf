"""Running a finished run's network again: on new data, or to explain an answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from embedlab.config.build import constructor
from embedlab.config.compose import compose
from embedlab.config.networks import is_self_fitting, model_class, recipe_of
from embedlab.config.parts import dataset_of, transforms_of
from embedlab.console import log, silenced
from embedlab.contracts.graph import Graph
from embedlab.contracts.graphs import TrainingGraphs
from embedlab.contracts.results import Arrays
from embedlab.contracts.task import Task
from embedlab.datasets import new_data
from embedlab.errors import UserError
from embedlab.loading import DataCache, is_same_data
from embedlab.networks.base import NetworkModel
from embedlab.networks.features import Scaler
from embedlab.networks.graphs_model import GraphsModel
from embedlab.networks.link_decoder import WEIGHTS
from embedlab.networks.node_model import NodeModel
from embedlab.networks.transforms import transformed
from embedlab.process import exclusive
from embedlab.runs.run import NewAnswers, Run, highest
from embedlab.runs.stored_weights import read_weights
from embedlab.trainer.devices import torch_settings

_LISTED = 10  # neighbours, and features, in an explanation


@dataclass(frozen=True)
class _Unsplit:
    """All that a model reads of its split, when it is not trained."""

    train: Any
    out_channels: int | None


def answer(run: Run, given: Any, trust: bool) -> NewAnswers:
    kind = model_class(run.config["model"], trust)
    if is_self_fitting(kind) and not kind.scores_pairs:
        raise UserError(
            f"{kind.__name__} learns about each node of its own graph, so it cannot answer for new "
            "data. Train it on the new graph, or use a network and features."
        )
    if not is_self_fitting(kind):
        _require_transferable(run, kind, trust)
    data = _read(run, given, trust)
    if is_self_fitting(kind):  # a heuristic, which needs only the edges
        return NewAnswers(data, {})
    with _running(run, data, trust) as model:
        outputs = {"embeddings": model.embeddings().cpu().numpy()}  # type: ignore[union-attr]
        if model.split.out_channels is not None:
            outputs |= _answers(run, model.logits().cpu(), trust)
    return NewAnswers(data, {name: rows[: len(data.names)] for name, rows in outputs.items()})


def explain(run: Run, data: Any, asked: list[tuple[int, int]], trust: bool) -> list[dict[str, Any]]:
    """For each node and column of the output, the weightiest `neighbours` and `features`."""
    from embedlab.networks.explanations import attribution

    if is_self_fitting(model_class(run.config["model"], trust)) or run.record["kind"] != "graph":
        raise UserError("Only a network's answers for nodes, and a text model's, can be explained.")
    _require_preprocessing(run)
    data = data or _training_data(run, trust)
    columns = new_data.columns_of(run.stored_names, "x")
    features = [name for column in columns for name in column.features]
    stored = run.outputs()
    has_rivals = "probabilities" in stored and not run.stored_names["multilabel"]
    unit = stored["target_scale"][1] if "target_scale" in stored else None
    explanations = []
    with _running(run, data, trust) as model:
        assert isinstance(model, NodeModel)
        for node, column in asked:
            nodes, by_node, by_feature = attribution(model, node, column, has_rivals)
            if len(features) != len(by_feature):  # a transform has changed them, or there are none
                features = list(map(str, range(len(by_feature)))) if model.inputs.scaler else []
            is_other = (nodes != node) & (nodes < len(data.names))
            neighbours, scale = (
                [data.names[n] for n in nodes[is_other]],
                1 if unit is None else unit[column],
            )
            explanations.append(
                {
                    "neighbours": _weightiest(neighbours, by_node[is_other] * scale),
                    "features": _weightiest(features, by_feature[: len(features)] * scale),
                }
            )
    return explanations


def _weightiest(names: list[str], weights: np.ndarray) -> list[list[Any]]:
    """Those of one name, such as the flags of one category column, are added up."""
    distinct, places = np.unique(np.array(names, str), return_inverse=True)
    totals = np.bincount(places, weights, len(distinct))
    best = highest(abs(totals), _LISTED)
    return [[str(distinct[at]), float(totals[at])] for at in best if totals[at]]


def _require_preprocessing(run: Run) -> None:
    if "edge_unit" not in run.details:
        raise UserError(
            "This run was stored before runs kept their preprocessing. Train it again, with "
            f"config={run.folder / 'config.yaml'}"
        )


def _require_transferable(run: Run, network: Any, trust: bool) -> None:
    _require_preprocessing(run)
    if run.record["kind"] == "graph" and Scaler.from_arrays(run.outputs(), "x") is None:
        raise UserError(
            "This run had no features, so it learned about each node of its own graph, and cannot "
            "answer for new data. Train it with features, or with dataset.text=names."
        )
    if source := run.stored_names["columns"].get("run"):
        raise UserError(
            f"This run's features were the vectors of {source}, which exist only for its own "
            "nodes, so it cannot answer for new data."
        )
    if recipe_of(run.config["model"], network, trust).takes_num_nodes:
        raise UserError(f"{network.__name__} takes num_nodes, so it cannot answer for new nodes.")


def _read(run: Run, given: Any, trust: bool) -> Any:
    """Tables are read with the run's headings and `directed`, and in whatever form they have."""
    own, is_one = run.config["dataset"], run.record["kind"] == "graph"
    config = compose([f"dataset={'edges' if is_one else 'graphs'}"])
    node = config["dataset"] | {"directed": bool(own.get("directed")), "text": None}
    if own["_target_"] == node["_target_"]:
        kept = ("source", "target", "weight") if is_one else ("graph", "source", "target", "node")
        node["columns"] |= {role: own["columns"].get(role) for role in kept}
    tables, stored = dataset_of({"dataset": node}, trust=True), run.stored_names
    if not trust and any(c.text and c.text.encoder for c in new_data.columns_of(stored, "x")):
        raise UserError("This run loads a text encoder. If you trust the run, add --trust.")
    if not is_one:
        return new_data.read_graphs(given, tables, stored)
    return _weighted_as(run, new_data.read_graph(given, tables, stored))


def _weighted_as(run: Run, graph: Graph) -> Graph:
    had_weights, has_weights = ((w != 1).any() for w in (run.data["weights"], graph.adjacency.data))
    if had_weights and not has_weights:
        log.warning("The run was trained on weighted edges, and here every edge has weight 1")
    if had_weights or not has_weights:
        return graph
    log.warning("Edge weights are ignored, since the run was trained without them")
    if graph.attributes is not None and "edge_weight" in graph.attributes:
        del graph.attributes.edge_weight
    return replace(graph, adjacency=graph.adjacency.astype(bool).astype(np.float32))


def _training_data(run: Run, trust: bool) -> Any:
    """A run does not keep its features, so they are read again."""
    again = "To explain an answer, give the graph again: as data=, or with --edges and --features."
    try:
        with silenced():
            loaded = DataCache().get(run.config, dataset_of(run.config, trust), trust)
    except UserError as error:
        raise UserError(f"Cannot read the run's data: {error}\n{again}") from None
    if not is_same_data(run.record, loaded.fingerprint):
        raise UserError(f"The run's data has changed since it was trained.\n{again}")
    return loaded.data


@contextmanager
def _running(run: Run, data: Any, trust: bool) -> Iterator[NetworkModel]:
    """The trained network on `data`, which goes through all that the training data went through."""
    config, device = run.config, torch.device(run.device)
    recipe = recipe_of(config["model"], model_class(config["model"], trust), trust)
    fitted = {name: array for name, array in run.outputs().items() if name.startswith("fitted.")}
    seen: Any
    if data.kind == "graph":
        seen = data.for_training(fitted=fitted).with_weights_over(run.details["edge_unit"])
    else:
        seen = TrainingGraphs(data.store, np.arange(0), fitted=fitted)
    with exclusive(), torch_settings(device, torch.get_num_threads()), torch.no_grad():
        if transforms := transforms_of(config, trust):
            seen = transformed(seen, transforms, identity=None)
        _require_features(seen, fitted)
        is_vectors = config["task"]["name"] == "link"
        split: Any = _Unsplit(seen, None if is_vectors else run.details["sizes"]["out_channels"])
        kind = NodeModel if data.kind == "graph" else GraphsModel
        with silenced():
            model = kind(split, recipe, config["trainer"]["accelerate"])
        if model.runner.sizes.keys() != run.details["sizes"].keys():
            raise UserError(
                "Either the run or this data has edge features, and the other has none."
            )
        weights = {k: torch.from_numpy(a) for k, a in read_weights(run.folder).items()}
        try:
            model.restore({k: w for k, w in weights.items() if not k.startswith(WEIGHTS)})
        except (RuntimeError, KeyError) as error:
            raise UserError(f"The run's weights do not fit this data: {error}") from None
        with torch.autocast(device.type, torch.bfloat16, config["trainer"]["precision"] == "bf16"):
            yield model.to(device).eval()


def _require_features(seen: Any, fitted: Arrays) -> None:
    has_x = (
        "x" in seen.store.attributes
        if isinstance(seen, TrainingGraphs)
        else seen.features is not None
    )
    if not has_x and any(name.startswith("fitted.x.") for name in fitted):
        raise UserError("The run was trained on node features, and this data has none.")


def _answers(run: Run, output: torch.Tensor, trust: bool) -> Arrays:
    if (scale := run.outputs().get("target_scale")) is not None:
        output = output * torch.from_numpy(scale[1]) + torch.from_numpy(scale[0])
    task = constructor(run.config["task"], "task", Task, trust)()
    return task.answers(output, torch.empty(0, *run.details["target_shape"]))
