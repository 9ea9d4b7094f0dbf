"""Scoring a seed's kept weights, once its training is over."""

import time

import torch
from torch import Tensor

from embedlab.console import log
from embedlab.contracts.model import GradientModel, Tensors
from embedlab.contracts.results import Evaluation, Outcome
from embedlab.errors import UserError
from embedlab.process import seed_generators
from embedlab.trainer.history import History
from embedlab.trainer.learner import Learner

_CLEAR_DROP = 0.1  # of the score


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
        if model.samples_only_in_validation() and (
            drop := _drop(learner, history, kept_epoch, evaluation)
        ):
            if model.score_on_samples():
                evaluation = learner.split.evaluate(model)
                drop += ", so the final scores are from sampled neighbourhoods"
            log.warning(f"{drop}. A larger trainer.sampling.fanout narrows the gap")
        evaluation.details.update(model.details())
        evaluation.outputs.update(model.preprocessing())
        if "embeddings" not in evaluation.outputs and (vectors := model.embeddings()) is not None:
            evaluation.outputs["embeddings"] = vectors.detach().cpu().numpy()
    # In a stack, the model goes on to hold the next member's weights.
    saved = copied(model.saved_weights()) if learner.stack else model.saved_weights()
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in saved.items()}
    seconds = time.perf_counter() - started
    return Outcome(history.seed, history.curves, kept_epoch, arrays, evaluation, seconds)


def _drop(learner: Learner, history: History, epoch: int, final: Evaluation) -> str | None:
    """A network that counts its neighbours by itself has met only the counts of samples."""
    metric = next(iter(final.val), "")
    if (sampled := history.curves.get(f"val_{metric}", [None] * epoch)[epoch - 1]) is None:
        return None
    exact, style = final.val[metric][0], learner.split.styles[metric]
    if style.as_loss(exact) - style.as_loss(sampled) <= _CLEAR_DROP * abs(sampled):
        return None
    return (
        f"The validation {metric} is {sampled:.3g} with sampled neighbours, "
        f"but {exact:.3g} with all of them"
    )


def _is_finite(tensor: Tensor) -> bool:
    """Extremes carry any NaN or infinity, and need no mask as large as the weights."""
    is_float = tensor.is_floating_point() and tensor.numel()
    return not is_float or all(extreme.isfinite() for extreme in tensor.detach().aminmax())


def copied(weights: Tensors) -> Tensors:
    return {name: tensor.clone() for name, tensor in weights.items()}
