"""Opening a run folder as the right kind of run."""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from embedlab.console import silenced
from embedlab.errors import UserError
from embedlab.process import exclusive, private_generators
from embedlab.runs import files
from embedlab.runs.link_run import LinkRun, PairScorer
from embedlab.runs.ratings_run import RatingsRun
from embedlab.runs.run import NewAnswers, Run
from embedlab.runs.stored_weights import read_weights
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
    if kind == "ratings":
        return RatingsRun(path, revive, device, _network_in_scipy)
    is_link = files.read_config(path).get("task", {}).get("name") == "link"
    return (LinkRun if is_link else Run)(path, revive, device, _Inference(trust))


@dataclass(frozen=True)
class _Inference:
    """Each imports torch and PyG only when it is called."""

    trust: bool

    def answer(self, run: Run, given: Any) -> NewAnswers:
        from embedlab.inference import answer

        return answer(run, given, self.trust)

    def explain(self, run: Run, data: Any, asked: list[tuple[int, int]]) -> list[dict[str, Any]]:
        from embedlab.inference import explain

        return explain(run, data, asked, self.trust)

    def pair_scorer(self, run: Run) -> PairScorer:
        return _pair_scorer(run)


def _pair_scorer(run: Run) -> PairScorer:
    """Every edge of the data counts as known, held out or not."""
    import torch

    from embedlab.kernels.neighbourhoods import Neighbourhoods
    from embedlab.networks.link_decoder import WEIGHTS, LinkDecoder

    weights = {
        name.removeprefix(WEIGHTS): torch.from_numpy(array)
        for name, array in run.weights.items()
        if name.startswith(WEIGHTS)
    }
    if not weights:
        return lambda ends: run.model.pair_scores(torch.from_numpy(ends)).cpu().numpy()
    vectors = torch.tensor(run.embeddings, device=run.device)
    graph = Neighbourhoods.of(run.training_data().adjacency)
    with private_generators():
        decoder = LinkDecoder(vectors.shape[1]).requires_grad_(False).eval().to(run.device)
    decoder.load_state_dict(weights)
    return lambda ends: decoder(vectors, graph, ends).cpu().numpy()


def _network_in_scipy(config: dict[str, Any]) -> Any:
    from embedlab.models.recommend.without_torch import network_in_scipy

    return network_in_scipy(config.get("model", {}))


def _linear_bag(config: dict[str, Any], weights: dict[str, Any]) -> Any:
    from embedlab.models.text.linear_bag import LinearBag

    model = config.get("model")
    return LinearBag.of(model, weights) if isinstance(model, dict) else None


def _revive(trust: bool, run: Run) -> Any:
    """The trained model, on the CPU."""
    import torch

    from embedlab.config.networks import is_self_fitting, model_class, recipe_of
    from embedlab.config.parts import self_fitting

    node = run.config.get("model", {})
    with exclusive(), private_generators(), silenced():
        weights = {name: torch.from_numpy(a) for name, a in read_weights(run.folder).items()}
        kind = model_class(node, trust)
        if is_self_fitting(kind):
            model = self_fitting(node, kind, trust)(run.training_data()).requires_grad_(False)
            restore = model.restore
        else:
            from embedlab.networks.base import NODE_VECTORS
            from embedlab.networks.link_decoder import WEIGHTS

            if "sizes" not in run.details:
                raise UserError(
                    "This network was stored before networks were plain modules. It still answers "
                    f"queries. For its module, train it again: config={run.folder / files.CONFIG}"
                )
            model = recipe_of(node, kind, trust).build(run.details["sizes"])
            restore = model.load_state_dict
            weights = {
                k: w for k, w in weights.items() if not k.startswith((NODE_VECTORS, WEIGHTS))
            }
        try:
            restore(weights)
        except (RuntimeError, KeyError) as error:
            raise UserError(f"The run's weights do not fit its config: {error}") from None
    return model.eval()
