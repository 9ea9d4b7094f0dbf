"""The loop that trains every model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal

import torch

from embedlab import distributed, limits
from embedlab.console import Note, log, silenced
from embedlab.contracts.logger import Logger
from embedlab.contracts.model import GradientModel, Model, Plan, Sampling, Tensors
from embedlab.contracts.results import Outcome, Workspace
from embedlab.contracts.task import Split
from embedlab.contracts.values import Count, NonNegative, Positive
from embedlab.errors import UserError
from embedlab.process import seed_generators
from embedlab.trainer import stacks
from embedlab.trainer.allocator import reusing_memory
from embedlab.trainer.checkpoints import Checkpoints
from embedlab.trainer.devices import choose_device, torch_settings
from embedlab.trainer.evaluation import copied, evaluate
from embedlab.trainer.history import EarlyStopping, History
from embedlab.trainer.learner import Learner
from embedlab.trainer.loggers import TensorBoardLogger
from embedlab.trainer.optimization import Optimization, SchedulerSettings
from embedlab.trainer.reporting import Progress, SeedLoggers, summarize
from embedlab.trainer.workers import can_fork, in_workers

# Below this footprint, a model gains more from a thread a seed than from threads within an epoch.
# It must not depend on the number of seeds, because the thread count can change the rounding.
_SMALL = 1_000_000
_INSTALL = (
    "pip install setuptools wheel && pip install --no-build-isolation torch-scatter torch-sparse"
)


@dataclass(frozen=True)
class Job:
    """What to train, on which split, and where to keep unfinished work."""

    build_model: Callable[[], Model]
    optimizer: partial[torch.optim.Optimizer] | None
    scheduler: SchedulerSettings | None
    split: Split
    workspace: Workspace | None  # None keeps nothing, and logs nothing
    loggers: Sequence[Callable[[], Logger]] = ()
    initial_weights: Tensors | None = None
    main_metric: str | None = None
    on_epoch: Callable[[int, int, float], None] | None = None
    """Gets the epoch, the most epochs, and the best monitored score so far, where lower is better.
    It may raise, to abandon the job."""


@dataclass(kw_only=True)
class Trainer:
    """See configs/trainer/default.yaml."""

    device: str
    epochs: Count
    early_stopping: EarlyStopping | None
    monitor: str
    keep: Literal["best", "last"]
    clip_grad_norm: Positive | None
    precision: Literal["fp32", "bf16", 32]
    accelerate: bool
    batch_size: Count | None
    sampling: Sampling | None
    deterministic: bool
    tensorboard: bool
    checkpoint_seconds: NonNegative
    workers: Count | None

    def __post_init__(self) -> None:
        is_exact = self.deterministic and self.device == "auto"
        self.torch_device = choose_device("cpu" if is_exact else self.device)
        self.cores = self.workers or min(limits.cores(), torch.get_num_threads())
        uses_pyg = self.sampling is not None and self.sampling.sampler == "pyg"
        if uses_pyg and not any(map(find_spec, ("torch_sparse", "pyg_lib"))):
            raise UserError(
                "trainer.sampling.sampler=pyg needs torch-sparse or pyg-lib. Choose numba, or "
                f"install it with:\n{_INSTALL}"
            )

    def fit(self, job: Job, seeds: Sequence[int]) -> Iterator[Outcome]:
        """Train and score each seed, and yield it when it is done."""
        with torch_settings(self.torch_device, self.cores):
            ready = {seeds[0]: self._build(job, seeds[0])}
            self._check(ready[seeds[0]])
            footprint = ready[seeds[0]].footprint
            groups = _consecutive(seeds, self._stack_size(job, ready[seeds[0]], len(seeds)))
        is_small = footprint is not None and footprint < _SMALL
        is_alone = distributed.world_size() == 1
        workers = min(self.cores, len(groups)) if is_small and is_alone and can_fork() else 1

        def in_worker(group: range) -> tuple[list[Outcome], list[Note]]:
            with silenced() as notes:
                return self._train(job, ready, group, Progress(0, 0)), notes

        with (
            torch_settings(self.torch_device, 1 if is_small else self.cores),
            closing(Progress(len(seeds), self.epochs)) as progress,
        ):
            results = (
                in_workers(in_worker, groups, workers)
                if workers > 1
                else ((self._train(job, ready, group, progress), []) for group in groups)
            )
            for outcomes, notes in results:
                for note in notes:
                    log.log(*note)
                while outcomes:  # each is let go at once, as its arrays can be large
                    progress.finish(outcomes[0].seed)
                    # Workers overlap, so each accounts for its share of the wall time.
                    share = outcomes[0].evaluate_seconds / workers
                    yield replace(outcomes.pop(0), evaluate_seconds=share)

    def _check(self, model: Model) -> None:
        log.info(f"Model: {summarize(model)}, on {self.torch_device}")
        if self.sampling and not model.can_sample:
            raise UserError(
                "trainer=minibatch samples neighbours for a network on one graph, or for "
                "hetero_link. Leave it out for this model and data."
            )
        if self.batch_size and not model.takes_batch_size:
            raise UserError(
                "trainer.batch_size is for datasets of many graphs. For one large graph, give "
                "trainer=minibatch trainer.sampling.batch_size=N."
            )
        if not isinstance(model, GradientModel) and self.clip_grad_norm:
            raise UserError("This model has no gradients for trainer.clip_grad_norm to clip.")
        if self.precision == "bf16" and not model.can_autocast:
            raise UserError("trainer.precision=bf16 applies to networks, and not to this model.")

    def _build(self, job: Job, seed: int) -> Model:
        """On the CPU, so that what a seed draws here is the same for every device."""
        seed_generators(seed, 0, device=self.torch_device)
        return job.build_model()

    def _stack_size(self, job: Job, model: Model, seeds: int) -> int:
        scheduler: Any = job.scheduler and job.scheduler.build.func
        if seeds == 1 or self.sampling or not self.accelerate:
            return 1
        if not stacks.keeps_members_apart(job.optimizer, scheduler, bool(self.clip_grad_norm)):
            return 1
        if (size := stacks.room_for(model, self.torch_device)) == 1:
            return 1
        if not stacks.changes_nothing(lambda some: self._learner(job, {}, some)):
            log.info("Not accelerated: seeds train one by one, since a stack gives other results")
            return 1
        log.info("Accelerated: seeds train together, as one stack")
        return size

    def _learner(self, job: Job, ready: dict[int, Model], seeds: Sequence[int]) -> Learner:
        def schedule(lr: float) -> Callable[[float], float]:
            return job.scheduler.schedule(self.epochs, lr) if job.scheduler else lambda _: lr

        device = self.torch_device
        models = [ready.pop(seed) if seed in ready else self._build(job, seed) for seed in seeds]
        seed_generators(seeds[0], -1, device=device)  # for what a model draws in `start`
        plan = Plan(
            self.epochs,
            schedule,
            self.deterministic,
            self.sampling,
            self.accelerate,
            self.batch_size,
        )
        models[0].place(device)
        for model in models if job.initial_weights else ():
            _initialize(model, job.initial_weights or {})
        models[0].start(plan)
        is_window = self.early_stopping is not None and self.early_stopping.rule == "window"
        monitors = {"auto": job.split.monitor_for(models[0]), "main": job.main_metric}
        learner = Learner(
            models,
            job.split,
            plan,
            device,
            monitors.get(self.monitor) or self.monitor,
            torch.bfloat16 if self.precision == "bf16" else None,
            penalize=is_window and isinstance(models[0], GradientModel),
        )
        if job.optimizer and isinstance(model := learner.model, GradientModel):
            updates = Optimization(model, learner.parameters(), job.optimizer, self.clip_grad_norm)
            if job.scheduler:
                updates.use(job.scheduler, self.epochs, lambda: model.batches(0).total)
            learner.optimization = updates
        return learner

    def _train(
        self, job: Job, ready: dict[int, Model], seeds: range, progress: Progress
    ) -> list[Outcome]:
        learner = self._learner(job, ready, seeds)
        learner.on_batch = partial(progress.reach, seeds[0])
        saved = Checkpoints(learner, seeds, job.workspace, self.checkpoint_seconds)
        learner.after_step = saved.save_if_due
        builders = [*job.loggers, *[TensorBoardLogger] * self.tensorboard]
        with SeedLoggers(builders, job.workspace, saved.histories) as loggers:

            def on_epoch(history: History) -> None:
                loggers.log(history)
                progress.advance(history)
                if job.on_epoch and history.monitored:
                    job.on_epoch(history.epochs, self.epochs, min(history.monitored))

            is_guarded = self.monitor == "auto" and learner.monitor in ("loss", "auc")
            must_learn = is_guarded and not job.initial_weights
            with reusing_memory() if _has_memory_to_spare(learner) else nullcontext():
                self._loop(learner, saved, must_learn, on_epoch)
            if distributed.rank():  # rank 0 scores the run, and writes it
                return []
            is_followed = self.epochs > 1 and (self.early_stopping or self.keep == "best")
            if self.monitor == "auto" and is_followed and saved.histories[0].monitored:
                log.info(f"trainer.monitor=auto is the validation {learner.monitor}")
            for line in learner.model.notes():
                log.info(line)
            outcomes = [
                evaluate(learner, history, weights, self._kept_epoch(history))
                for history, weights in zip(saved.histories, saved.kept, strict=True)
            ]
            if method := outcomes[0].evaluation.details.get("scoring"):
                log.info(f"Final scores: {method}")
            for outcome in outcomes:
                loggers.finish(outcome)
        return outcomes

    def _loop(
        self,
        learner: Learner,
        saved: Checkpoints,
        must_learn: bool,
        on_epoch: Callable[[History], None],
    ) -> None:
        histories = saved.histories
        for epoch in range(max(history.epochs for history in histories), self.epochs):
            seed_generators(histories[0].seed, epoch + 1, device=self.torch_device)
            rows = learner.run_epoch(epoch)
            for member, history in enumerate(histories):
                if history.finished:
                    continue
                history.record(
                    rows[member],
                    learner.monitor,
                    learner.split.styles,
                    must_learn,
                    self.monitor == "main",
                )
                history.finished = self._is_finished(history)
                if self._keeps_this_epoch(history):
                    weights = learner.weights(member)
                    is_final = history.finished and len(histories) == 1
                    saved.kept[member] = weights if is_final else copied(weights)
                on_epoch(history)
            if all(history.finished for history in histories):
                return
            if learner.optimization:
                learner.optimization.end_epoch((histories[0].monitored or [rows[0]["loss"]])[-1])
            saved.save_if_due()

    def _is_finished(self, history: History) -> bool:
        rule = self.early_stopping
        is_due = rule is not None and bool(history.monitored) and rule.is_due(history)
        return is_due or history.epochs == self.epochs

    def _keeps_this_epoch(self, history: History) -> bool:
        if self.keep == "best" and history.monitored:
            return history.best_epoch == history.epochs
        return history.finished

    def _kept_epoch(self, history: History) -> int:
        return history.best_epoch if self.keep == "best" else history.epochs


def _initialize(model: Model, weights: Tensors) -> None:
    if next(model.parameters(), None) is None:
        raise UserError("This model is solved in one step, so init= would change nothing.")
    try:
        with torch.no_grad():
            model.initialize_from(weights)
    except (RuntimeError, KeyError) as error:
        raise UserError(f"The weights of init= do not fit this model: {error.args[0]}") from None


def _has_memory_to_spare(learner: Learner) -> bool:
    footprint = learner.model.footprint
    is_modest = footprint is not None and 128 * footprint < limits.memory()
    return learner.device.type == "cpu" and (is_modest or learner.plan.sampling is not None)


def _consecutive(seeds: Sequence[int], most: int) -> list[range]:
    """The seeds, in runs of at most `most` consecutive ones."""
    groups: list[range] = []
    for seed in seeds:
        if groups and groups[-1].stop == seed and len(groups[-1]) < most:
            groups[-1] = range(groups[-1].start, seed + 1)
        else:
            groups.append(range(seed, seed + 1))
    return groups
