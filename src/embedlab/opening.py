"""Opening a run folder as the right kind of run."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from embedlab.errors import UserError
from embedlab.runs import files
from embedlab.runs.ratings_run import RatingsRun
from embedlab.runs.run import Run
from embedlab.runs.text_run import TextRun


def open_run(folder: str | PathLike[str], trust: bool = False, device: str = "cpu") -> Run:
    path = Path(folder).expanduser().absolute()
    kind = files.read_record(path)["kind"]
    if device != "cpu":  # else torch may never be needed
        from embedlab.trainer.devices import choose_device

        device = str(choose_device(device, "device"))
    revive = partial(_revive, trust)
    if kind == "texts":
        return TextRun(path, revive, device, _linear_bag)
    return (RatingsRun if kind == "ratings" else Run)(path, revive, device)


def _linear_bag(config: dict[str, Any], weights: dict[str, Any]) -> Any:
    from embedlab.models.linear_bag import LinearBag

    model = config.get("model")
    return LinearBag.of(model, weights) if isinstance(model, dict) else None


def _revive(trust: bool, config: dict[str, Any], data: Any, weights: dict[str, Any]) -> Any:
    """The trained model, on the CPU."""
    import torch

    from embedlab.config.build import constructor
    from embedlab.contracts.model import Model

    with torch.random.fork_rng([]):
        model = constructor(config.get("model"), "model", Model, trust)(data)
    try:
        model.restore({name: torch.from_numpy(array) for name, array in weights.items()})
    except (RuntimeError, KeyError) as error:
        raise UserError(f"The run's weights do not fit its config: {error}") from None
    return model.eval().requires_grad_(False)
