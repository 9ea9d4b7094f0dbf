"""Scoring a seed's kept weights, once its training is over."""

import time

import torch
from torch import Tensor

from embedlab.contracts.model import GradientModel, Tensors
from embedlab.contracts.results import Outcome
from embedlab.errors import UserError
from embedlab.process import seed_generators
from embedlab.trainer.history import History
from embedlab.trainer.learner import Learner


def evaluate(learner: Learner, history: History, weights: Tensors, kept_epoch: int) -> Outcome:
    started, model = time.perf_counter(), learner.model
    model.load_state_dict(weights)
    # A network's buffers may hold infinities, as in a mask. Its training is in its parameters.
    learned = dict(model.named_parameters()) if isinstance(model, GradientModel) else weights
    if not all(map(_is_finite, learned.values())):
        raise UserError(
            f"Training diverged: seed {history.seed} ended with weights that are not finite, "
            "so no result was saved. Try a lower model.lr."
        )
    model.eval()
    seed_generators(history.seed, -2, device=learner.device)
    with torch.no_grad(), learner.autocast():
        evaluation = learner.split.evaluate(model)
        evaluation.details.update(model.details())
        evaluation.outputs.update(model.preprocessing())
        if "embeddings" not in evaluation.outputs and (vectors := model.embeddings()) is not None:
            evaluation.outputs["embeddings"] = vectors.detach().cpu().numpy()
    # In a stack, the model goes on to hold the next member's weights.
    saved = copied(model.saved_weights()) if learner.stack else model.saved_weights()
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in saved.items()}
    seconds = time.perf_counter() - started
    return Outcome(history.seed, history.curves, kept_epoch, arrays, evaluation, seconds)


def _is_finite(tensor: Tensor) -> bool:
    """Extremes carry any NaN or infinity, and need no mask as large as the weights."""
    is_float = tensor.is_floating_point() and tensor.numel()
    return not is_float or all(extreme.isfinite() for extreme in tensor.detach().aminmax())


def copied(weights: Tensors) -> Tensors:
    return {name: tensor.clone() for name, tensor in weights.items()}
