"""Whether a network makes a sparse `x` dense, and so what it gets on a graph with no features."""

from dataclasses import replace

import numpy as np
import torch
from msgspec import structs

from embedlab.console import log, silenced
from embedlab.contracts import logged
from embedlab.contracts.task import NetworkSplit
from embedlab.networks.inputs import NO_EDGES
from embedlab.networks.recipe import Recipe
from embedlab.networks.runner import NodeRunner
from embedlab.process import private_generators

_WIDTH = 64


def settle_node_vectors(recipe: Recipe, split: NetworkSplit) -> Recipe:
    """An identity matrix learns rare classes far better than vectors do, but must stay sparse."""
    if recipe.training.node_vectors != "auto" or split.train.features is not None:
        return recipe

    def settled() -> Recipe:
        identity = _with_node_vectors(recipe, None)
        if makes_x_dense(identity, split) is False:
            log.info("Features: none, so x is an identity matrix (model.node_vectors=auto)")
            return identity
        log.info(
            f"Features: none, so x is {_WIDTH} learned values a node (model.node_vectors=auto)"
        )
        return _with_node_vectors(recipe, _WIDTH)

    return split.train.prepared((recipe, "node_vectors"), settled)


def _with_node_vectors(recipe: Recipe, width: int | None) -> Recipe:
    return replace(recipe, training=structs.replace(recipe.training, node_vectors=width))


def makes_x_dense(recipe: Recipe, split: NetworkSplit) -> bool | None:
    """Tried on a spare copy of the network, and on two nodes. None if it cannot run on those."""
    try:
        with private_generators(), silenced(), logged.collecting(), torch.no_grad():
            spare = NodeRunner(recipe, split, accelerate=True).eval()
            part = spare.inputs.part(np.arange(2), NO_EDGES[0], NO_EDGES, torch.device("cpu"), True)
            spare(part)
    except Exception:  # any true error recurs in training
        return None
    return bool(part.x.has_dense_copy)
