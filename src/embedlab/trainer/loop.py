"""The loop that trains every model."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import Literal, cast

import numpy as np
import torch

from embedlab import limits
from embedlab.console import log
from embedlab.contracts.model import (
    GradientModel,
    Model,
    Optimizer,
    Plan,
    Sampling,
    Schedule,
    Tensors,
)
from embedlab.contracts.results import Outcome, Workspace
from embedlab.contracts.task import Split
from embedlab.contracts.values import Count, NonNegative
from embedlab.errors import UserError
from embedlab.trainer import reporting
from embedlab.trainer.checkpoints import Checkpoints, to_arrays
from embedlab.trainer.cohorts import Cohort, Single, Stack
from embedlab.trainer.course import Course, EarlyStopping
from embedlab.trainer.devices import borrowed, choose_device, reseed
from embedlab.trainer.reporting import Progress
from embedlab.trainer.workers import can_fork, in_workers

# Below this footprint, a model gains more from a thread a seed than from threads within an epoch.
# It must not depend on the number of seeds, because the thread count can change the rounding.
_SMALL = 4_000_000
_INSTALL = (
    "pip install setuptools wheel && pip install --no-build-isolation torch-scatter torch-sparse"
)
_MOST_STACKED = 128


@dataclass(frozen=True)
class Job:
    """What to train, on which split, and where to keep unfinished work."""

    build_model: Callable[..., Model]
    optimizer: Optimizer | None
    schedule: Schedule
    split: Split
    workspace: Workspace | None  # None keeps nothing
    announce: bool = True
    on_epoch: Callable[[int, int, float], None] | None = None
    """Gets the epoch, the most epochs, and the best monitored score so far, where lower is better.
    It may raise, to abandon the job."""


class Trainer:
    def __init__(
        self,
        *,
        device: str,
        epochs: Count,
        early_stopping: EarlyStopping | None,
        monitor: str,
        keep: Literal["best", "last"],
        sampling: Sampling | None,
        deterministic: bool,
        tensorboard: bool,
        checkpoint_seconds: NonNegative,
        workers: Count | None,
    ) -> None:
        self.device = choose_device("cpu" if deterministic and device == "auto" else device)
        self.deterministic = deterministic
        if sampling and not all(map(find_spec, ("torch_sparse", "torch_scatter"))):
            raise UserError(f"trainer=minibatch needs torch-sparse. Install it with:\n{_INSTALL}")
        self.sampling = sampling
        self.epochs = epochs
        self.early_stopping = early_stopping
        self.monitor = monitor
        self.keep = keep
        self.tensorboard = tensorboard
        self.checkpoint_seconds = checkpoint_seconds
        self.workers = workers or min(limits.cores(), torch.get_num_threads())

    def fit(self, job: Job, seeds: Sequence[int]) -> Iterator[Outcome]:
        """Train and score each seed, and yield it when it is done."""
        with borrowed(self.device, self.workers):
            first = self._build(job, seeds[0])
        if job.announce:
            log.info(f"Model: {reporting.summarize(first)}, on {self.device}")
        if self.sampling and not first.can_sample:
            raise UserError(
                "trainer=minibatch suits gcn, gat, sgc, appnp, gcnii and pyg on task=classify, and "
                f"hetero_link, but not this {type(first).__name__}."
            )
        small = first.footprint is not None and first.footprint < _SMALL
        stack_size = 0 if self.sampling else self._stack_size(first)
        groups = _consecutive(seeds, stack_size or 1)
        ready = {seeds[0]: first}
        del first  # a large model must not outlive its own training
        train = partial(self._train, job, ready, bool(stack_size))
        workers = min(self.workers, len(groups)) if small and can_fork() else 1

        with (
            borrowed(self.device, 1 if small else self.workers),
            closing(Progress(len(seeds), self.epochs)) as progress,
        ):
            results = (
                in_workers(train, groups, workers)
                if workers > 1
                else (train(group, progress) for group in groups)
            )
            for outcomes in results:
                while outcomes:
                    progress.finish(outcomes[0].seed)
                    # Workers overlap, so each accounts for its share of the wall time.
                    share = outcomes[0].evaluate_seconds / workers
                    yield replace(outcomes.pop(0), evaluate_seconds=share)

    def _train(
        self,
        job: Job,
        ready: dict[int, Model],
        stacked: bool,
        seeds: range,
        progress: Progress | None = None,
    ) -> list[Outcome]:
        progress = progress or Progress(0, 0)
        models = [ready.pop(seed) if seed in ready else self._build(job, seed) for seed in seeds]
        reseed(self.device, seeds[0], -1)  # for what a model draws in `start`
        plan = Plan(self.epochs, job.optimizer, job.schedule, self.deterministic, self.sampling)
        cohort: Cohort = (
            Stack(cast(list[GradientModel], models), job.split, plan, self.device)
            if stacked
            else Single(models[0], job.split, plan, self.device, partial(progress.reach, seeds[0]))
        )
        saved = Checkpoints(cohort, seeds, job.workspace, self.checkpoint_seconds)

        def on_epoch(course: Course) -> None:
            progress.advance(course)
            if job.on_epoch and course.scores:
                job.on_epoch(course.epochs, self.epochs, course.scores[course.best_epoch - 1])

        self._loop(cohort, saved, on_epoch)
        return [
            self._evaluate(models[0], job.split, course, weights)
            for course, weights in zip(saved.courses, saved.kept, strict=True)
        ]

    def _loop(self, cohort: Cohort, saved: Checkpoints, on_epoch: Callable[[Course], None]) -> None:
        courses = saved.courses
        with ExitStack() as open_logs:
            loggers = {
                course.seed: open_logs.enter_context(
                    reporting.tensorboard(saved.workspace.log_folder(course.seed), course)
                )
                for course in courses
                if self.tensorboard and saved.workspace
            }
            for epoch in range(max(course.epochs for course in courses), self.epochs):
                reseed(self.device, courses[0].seed, epoch + 1)
                rows = cohort.run_epoch(epoch)
                for member, course in enumerate(courses):
                    if course.finished:
                        continue
                    course.record(rows[member], self.monitor)
                    course.finished = self._is_finished(course)
                    if self._keeps_this_epoch(course):
                        weights = cohort.weights(member)
                        final = course.finished and len(courses) == 1
                        saved.kept[member] = weights if final else _copy(weights)
                    if loggers:
                        loggers[course.seed]()
                    on_epoch(course)
                if all(course.finished for course in courses):
                    return
                saved.save_if_due()

    def _is_finished(self, course: Course) -> bool:
        if course.epochs == self.epochs:
            return True
        rule = self.early_stopping
        return bool(rule and course.scores and rule.is_due(course.scores, course.best_epoch))

    def _keeps_this_epoch(self, course: Course) -> bool:
        if self.keep == "best" and course.scores:
            return course.best_epoch == course.epochs
        return course.finished

    def _evaluate(self, model: Model, split: Split, course: Course, weights: Tensors) -> Outcome:
        started = time.perf_counter()
        model.load_state_dict(weights)
        arrays = to_arrays(model.saved_weights(weights))
        # Extremes carry any NaN or infinity, and need no mask as large as the weights.
        if not all(np.isfinite([a.min(), a.max()]).all() for a in arrays.values() if a.size):
            raise UserError(
                f"Training diverged: seed {course.seed} ended with weights that are not finite, "
                "so no result was saved. Try a lower model.lr."
            )
        model.eval()
        with torch.no_grad():
            evaluation = split.evaluate(model)
            evaluation.details.update(model.details())
            if (vectors := model.embeddings()) is not None:
                evaluation.outputs["embeddings"] = vectors.detach().cpu().numpy()
        kept_epoch = course.best_epoch if self.keep == "best" else course.epochs
        seconds = time.perf_counter() - started
        return Outcome(course.seed, course.history, kept_epoch, arrays, evaluation, seconds)

    def _build(self, job: Job, seed: int) -> Model:
        """On the CPU, so that what a seed draws here is the same for every device."""
        reseed(self.device, seed, 0)
        return job.build_model(job.split.train)

    def _stack_size(self, model: Model) -> int:
        """How many seeds of this model to train as one; 0 if they cannot be stacked."""
        if self.device.type != "cuda" or not (isinstance(model, GradientModel) and model.stackable):
            return 0
        memory = torch.cuda.get_device_properties(self.device).total_memory
        return min(_MOST_STACKED, memory // (64 * model.footprint)) if model.footprint else 0


def _copy(weights: Tensors) -> Tensors:
    return {name: tensor.clone() for name, tensor in weights.items()}


def _consecutive(seeds: Sequence[int], most: int) -> list[range]:
    """The seeds, in runs of at most `most` consecutive ones."""
    groups: list[range] = []
    for seed in seeds:
        if groups and groups[-1].stop == seed and len(groups[-1]) < most:
            groups[-1] = range(groups[-1].start, seed + 1)
        else:
            groups.append(range(seed, seed + 1))
    return groups
