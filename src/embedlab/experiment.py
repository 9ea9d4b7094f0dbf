"""The one way through: config, dataset, split, model, trainer, run folder."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from embedlab import distributed, leaks
from embedlab.config.build import checked, constructor, nested_targets
from embedlab.config.files import Config
from embedlab.config.sources import sources
from embedlab.console import Note, log
from embedlab.contracts.metric import MetricStyle
from embedlab.contracts.results import Baseline, Outcome, Series, Workspace
from embedlab.contracts.values import Count, Natural
from embedlab.errors import UserError
from embedlab.loading import DataCache, is_same_data
from embedlab.runs import files, writer
from embedlab.runs.stored_weights import read_weights

NO_VALIDATION = "The split has no validation part to choose on. Give task.val=0.1."


class NoValidation(UserError):
    """No trial of this search can be judged."""


class Experiment:
    """A checked config with its data loaded."""

    def __init__(self, config: Config, trust: bool, cache: DataCache, given: Any = None) -> None:
        first_seed = checked(config.get("seed"), Natural, "seed")
        self.seeds = range(first_seed, first_seed + checked(config.get("runs"), Count, "runs"))

        # Imported here so that a misspelt key is answered without the wait for torch.
        from embedlab.config.parts import Parts
        from embedlab.trainer.loop import Trainer

        self.config, self.trust, self.parts = config, trust, Parts(config, trust)
        self.trainer = constructor(config.get("trainer"), "trainer", Trainer, trust)()
        self._require_distributable(self.parts.dataset.kind)
        code = sources(config, trust)
        self.sources = {name: source.in_use for name, source in code.items()}
        for file in (source.file for source in code.values() if source.in_use != source.on_disk):
            log.warning(f"{file} was edited after its import, so its old code runs. Restart Python")
        self.loaded = cache.get(config, self.parts.dataset, trust, given)
        self.parts.require_kind(self.loaded.data.kind)
        self._require_distributable(self.loaded.data.kind)
        if len(set(distributed.from_each(self.loaded.fingerprint))) > 1:
            raise UserError("The processes have loaded different data. Each needs the same files.")
        if self.parts.transforms and self.loaded.data.kind not in ("graph", "graphs"):
            raise UserError("dataset.transforms applies to a graph, and this data is not one.")
        self.edge_unit = 1.0  # of the split that was prepared last
        log.info(f"Data: {self.loaded.data.describe()}")
        if (processes := distributed.world_size()) > 1:
            log.info(f"Processes: {processes}, which share each batch")

    def splits(self) -> Iterator[tuple[int, Any]]:
        """Each with its number. One that repeats an earlier one is left out."""
        seen, only, data = set(), self.parts.task.only_split, self.loaded.data
        if only is not None and self.parts.task.name == "probe":
            raise UserError(
                "task.only_split does not apply to a probe, whose splits share a model."
            )
        for number, split in enumerate(self.parts.task.divide(data)):
            if only not in (None, number):
                continue
            if split.fingerprint in seen:
                log.warning("Some of task.splits are the same split, which is trained only once")
                continue
            seen.add(split.fingerprint)
            main = self.parts.task.main_metric
            if main != "auto" and main not in (known := split.styles.keys() - {"loss", "dot_auc"}):
                there = ", ".join(sorted(known))
                raise UserError(f"task.main_metric={main} is not one of this task's: {there}.")
            if files.is_run(folder := self.config["dataset"].get("features")):
                leaks.require_unseen_by_vectors(
                    Path(folder), self.config["task"], split, data.names
                )
            yield number, split
        if not seen:
            raise UserError(f"task.only_split={only} must be below task.splits.")

    def fit(
        self, split: Any, seeds: Sequence[int], workspace: Workspace | None, **options: Any
    ) -> Iterator[Outcome]:
        from embedlab.trainer.loop import Job

        parts = self.parts
        build_model = parts.model_builder(split, self.trainer.accelerate)
        loggers = [parts.logger] if parts.logger else []
        weights = self._initial_weights(split)
        job = Job(build_model, parts.optimizer, parts.scheduler, split, workspace, loggers, weights)
        main = parts.task.main_metric
        job = replace(job, main_metric=next(iter(split.styles), None) if main == "auto" else main)
        for outcome in self.trainer.fit(replace(job, **options), seeds):
            for scores in (outcome.evaluation.val, outcome.evaluation.test):
                _put_first(scores, main)
            if parts.transforms:  # which may have added nodes that have no name
                outputs, size = outcome.evaluation.outputs, len(self.loaded.data.names)
                for name in outputs.keys() & {"embeddings", "probabilities", "values"}:
                    outputs[name] = outputs[name][:size]
            outcome.evaluation.details["edge_unit"] = self.edge_unit
            yield outcome
            del outcome  # its arrays can be as large as the next model

    def prepare(self, split: Any) -> None:
        """Scale the edge weights, and apply the transforms, to the part that the model sees."""
        parts, unit = self.parts, 1.0
        is_scaled = not parts.is_network or parts.recipe.training.edge_scaling == "mean"
        if self.loaded.data.kind == "graph" and is_scaled:
            unit = split.train.typical_weight()
            if parts.is_network and unit != 1:
                log.info("Edge weights are divided by their geometric mean (model.edge_scaling)")
            split.prepare(lambda graph: graph.with_weights_over(unit))
        self.edge_unit = unit
        if parts.transforms:
            from embedlab.networks.transforms import transformed

            split.prepare(lambda seen: transformed(seen, parts.transforms, self._transforms_id()))

    def validate(
        self, on_epoch: Callable[[int, int, float], None] | None = None
    ) -> tuple[str, MetricStyle, list[float]]:
        """Train for the main validation metric alone. Nothing is tested or saved."""
        scores: Series = {}
        for _, split in self.splits():
            split.discard_test()
            self.prepare(split)
            for seed in self.seeds:
                (outcome,) = self.fit(split, [seed], None, on_epoch=None if scores else on_epoch)
                if not outcome.evaluation.val:
                    raise NoValidation(NO_VALIDATION)
                for metric, values in outcome.evaluation.val.items():
                    scores.setdefault(metric, []).extend(values)
        metric = next(iter(scores))
        return metric, split.styles[metric], scores[metric]

    def write_to(self, run: writer.RunWriter, notes: list[Note]) -> None:
        """Begin or continue the run in a claimed folder. `notes` is the recording of this run."""
        is_new = not (run.folder / files.RECORD).exists()
        if is_new:
            run.begin(self.config, self.loaded.data, self.loaded.fingerprint, self.sources)
        try:
            self.train_pending(run, notes)
        except KeyboardInterrupt:
            log.warning(f"Interrupted. Continue with: resume={run.folder}")
            raise
        except Exception:
            if is_new:
                run.abandon_if_empty()
            raise

    def train_pending(self, run: writer.RunWriter, notes: list[Note]) -> None:
        started, baselines = time.perf_counter(), list[Baseline]()
        for number, split in self.splits():
            run.styles |= split.styles
            if pending := distributed.from_first(run.pending(number, self.seeds)):
                self.prepare(split)
                workspace = writer.SplitWorkspace(run.folder, self.config, number)
                for outcome in self.fit(split, pending, workspace):
                    run.add(number, split.fingerprint, outcome, time.perf_counter() - started)
                    del outcome
                    started = time.perf_counter()
            baselines += filter(None, [split.baseline()])
            started = time.perf_counter()
        run.finish(baselines, self.trainer.epochs, self.loaded.seconds, notes)

    def follow(self) -> None:
        """Under torchrun, the part that every other process has in rank 0's `train_pending`."""
        for _, split in self.splits():
            if pending := distributed.from_first(list[int]()):
                self.prepare(split)
                list(self.fit(split, pending, None))

    def _require_distributable(self, kind: str | None) -> None:
        """`kind` is the data's, or None until that is known."""
        if distributed.world_size() == 1:
            return
        if not self.parts.is_network and not self.parts.model.can_sample:
            distributed.require_alone(f"Training {self.parts.model.__name__}")
        if not self.trainer.sampling and kind not in ("graphs", None):
            raise UserError(
                "Full-batch training cannot be shared among processes. "
                "Add trainer=minibatch, or start it without torchrun."
            )

    def _transforms_id(self) -> str | None:
        """None for a transform in a script or a notebook, where an edit cannot be noticed."""
        node = {"transforms": self.config["dataset"]["transforms"]}
        if any(path.startswith("__main__.") for path in nested_targets(node)):
            return None
        code = sources({"dataset": node}, self.trust, ("dataset",))
        return repr((node, [source.in_use for source in code.values()]))

    def _initial_weights(self, split: Any) -> dict[str, Any] | None:
        import torch

        if not self.config.get("init"):
            return None
        folder = Path(self.config["init"])
        record = files.read_record(folder)
        if not (folder / files.METRICS).exists():
            raise UserError(f"init={folder} is unfinished. Continue it with: train resume={folder}")
        if is_same_data(record, self.loaded.fingerprint):
            leaks.require_unseen_by_init(folder, self.config["task"], split)
        log.info(f"Starting from the weights of {folder.name}")
        weights = read_weights(folder)
        return {name: torch.from_numpy(array) for name, array in weights.items()}


def _put_first(scores: Series, main: str) -> None:
    if main in scores:
        for name in [name for name in scores if name != main]:
            scores[name] = scores.pop(name)
