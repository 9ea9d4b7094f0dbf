"""The one way through: config, dataset, split, model, trainer, run folder."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from embedlab.config import compose as configs
from embedlab.config.build import checked, constructor
from embedlab.config.compose import Config
from embedlab.console import log
from embedlab.contracts.results import Outcome, Series, Workspace
from embedlab.contracts.values import Count, Natural
from embedlab.errors import UserError
from embedlab.opening import open_run
from embedlab.runs import files, writer
from embedlab.runs.run import Run

_TOP_LEVEL = {*configs.GROUPS, "seed", "runs", "output_dir"}
# Where a run happens and where its data lies may change. The fingerprint guards the content.
_MOVABLE = ("trainer.device", "trainer.workers", *configs.PATH_KEYS)


class Loaded(NamedTuple):
    data: Any
    fingerprint: str
    seconds: float


@dataclass
class DataCache:
    """The datasets that were last loaded, for jobs that follow one another in a process."""

    entries: dict[str, Loaded] = field(default_factory=dict)

    def get(self, node: Config, load: Callable[[], Any]) -> Loaded:
        paths = [
            Path(v) for k, v in configs.leaves(node, "dataset.") if k in configs.PATH_KEYS and v
        ]
        inside = [file for path in paths for file in (path, *path.rglob("*")) if file.exists()]
        key = repr((node, [(file.stat().st_mtime_ns, file.stat().st_size) for file in inside]))
        if key not in self.entries:
            self.entries = dict(list(self.entries.items())[-3:])
            started = time.perf_counter()
            data = load()
            self.entries[key] = Loaded(data, data.fingerprint(), time.perf_counter() - started)
        return self.entries[key]


class Experiment:
    """A checked config with its data loaded."""

    def __init__(self, config: Config, trust: bool, cache: DataCache, given: Any = None) -> None:
        if unknown := config.keys() - _TOP_LEVEL:
            raise UserError(f"There is no setting '{min(unknown)}'.")
        first_seed = checked(config.get("seed"), Natural, "seed")
        self.seeds = range(first_seed, first_seed + checked(config.get("runs"), Count, "runs"))

        # Imported here so that a misspelt key is answered without the wait for torch.
        from embedlab.config.parts import Parts
        from embedlab.trainer.loop import Trainer

        self.config, self.trust, self.parts = config, trust, Parts(config, trust)
        self.trainer = constructor(config.get("trainer"), "trainer", Trainer, trust)()
        dataset = self.parts.dataset
        load = dataset.load if given is None else lambda: dataset.adopt(given)
        self.loaded = cache.get(config["dataset"], load)
        self.parts.require_kind(self.loaded.data.kind)
        log.info(f"Data: {self.loaded.data.describe()}")

    def splits(self) -> Iterator[Any]:
        return self.parts.task.divide(self.loaded.data)

    def fit(
        self, split: Any, seeds: Sequence[int], workspace: Workspace | None, **options: Any
    ) -> Iterator[Outcome]:
        from embedlab.trainer.loop import Job

        parts = self.parts
        job = Job(parts.build_model, parts.optimizer, parts.schedule, split, workspace, **options)
        return self.trainer.fit(job, seeds)

    def require_data_of(self, folder: Path) -> None:
        if files.read_record(folder).get("data_fingerprint") != self.loaded.fingerprint:
            raise UserError(
                f"The data has changed since {folder} was started, so it cannot resume."
            )

    def write_to(self, folder: Path, resuming: bool) -> Run:
        with writer.claim(folder) as run:
            if not resuming:
                run.begin(self.config, self.loaded.data, self.loaded.fingerprint)
            try:
                if not (folder / files.METRICS).exists():  # else another process has finished it
                    self._train_pending(run)
            except KeyboardInterrupt:
                log.warning(f"Interrupted. Continue with: resume={folder}")
                raise
            except Exception:
                if not resuming:
                    run.abandon_if_empty()
                raise
        return open_run(folder, self.trust, str(self.trainer.device))

    def _train_pending(self, run: writer.RunWriter) -> None:
        started = time.perf_counter()
        for number, split in enumerate(self.splits()):
            if pending := run.pending(number, self.seeds):
                workspace = writer.SplitWorkspace(run.folder, number)
                for outcome in self.fit(split, pending, workspace, announce=number == 0):
                    run.add(number, outcome, time.perf_counter() - started)
                    del outcome  # its arrays can be as large as the next model
                    started = time.perf_counter()
        run.finish(self.loaded.seconds)


def train(overrides: Sequence[str], data: Any = None, trust: bool = False) -> Run:
    settings = dict(map(configs.split_override, overrides))
    if "resume" in settings:
        return _resume(Path(settings.pop("resume")).expanduser().absolute(), settings, data, trust)
    if data is not None and not settings.keys() & {"dataset", "config"}:
        overrides = [*overrides, "dataset=memory"]
    config = configs.compose(overrides)
    folder = Path(config.get("output_dir") or writer.new_folder_name())
    writer.require_unused(folder)
    experiment = Experiment(config, trust or _is_typed(overrides), DataCache(), data)
    return experiment.write_to(folder, resuming=False)


def _resume(folder: Path, settings: dict[str, str], data: Any, trust: bool) -> Run:
    files.read_record(folder)
    if others := settings.keys() - (set(_MOVABLE) - {"output_dir"}):
        raise UserError(
            f"A resumed run keeps its settings, so {min(others)} cannot be given. "
            "Only trainer.device, trainer.workers and the data's paths can."
        )
    if (folder / files.METRICS).exists():
        log.info("This run is already finished.")
        return open_run(folder, trust)
    config = configs.apply(files.read_config(folder), [f"{k}={v}" for k, v in settings.items()])
    experiment = Experiment(config, trust, DataCache(), data)
    experiment.require_data_of(folder)
    return experiment.write_to(folder, resuming=True)


def identity(config: Config) -> Config:
    """The settings that decide a result."""
    return {key: value for key, value in configs.leaves(config) if key not in _MOVABLE}


def complete(overrides: Sequence[str], folder: Path, cache: DataCache, trust: bool) -> None:
    """See that `folder` holds this run, finished: by starting it, resuming it, or doing nothing."""
    experiment = _for_study(overrides, cache, trust)
    if begun := (folder / files.RECORD).exists():
        if identity(files.read_config(folder)) != identity(experiment.config):
            raise UserError(f"{folder} was made with other settings. Choose another output_dir.")
        experiment.require_data_of(folder)
    if not (folder / files.METRICS).exists():
        experiment.write_to(folder, resuming=begun)


def validate(
    overrides: Sequence[str],
    cache: DataCache,
    trust: bool,
    on_epoch: Callable[[int, int, float], None],
) -> Series:
    """Train for the validation scores alone. Nothing is tested, and nothing is saved."""
    experiment = _for_study(overrides, cache, trust)
    scores: Series = {}
    for split in experiment.splits():
        split.discard_test()
        for seed in experiment.seeds:
            (outcome,) = experiment.fit(split, [seed], None, on_epoch=None if scores else on_epoch)
            if not outcome.evaluation.val:
                raise UserError("The split has no validation part to tune on. Give task.val=0.1.")
            for metric, values in outcome.evaluation.val.items():
                scores.setdefault(metric, []).extend(values)
    return scores


def _for_study(overrides: Sequence[str], cache: DataCache, trust: bool) -> Experiment:
    return Experiment(configs.compose(overrides), trust or _is_typed(overrides), cache)


def _is_typed(overrides: Sequence[str]) -> bool:
    """What the user typed is trusted. A saved config may be anyone's."""
    return not any(override.startswith("config=") for override in overrides)


def load_data(overrides: Sequence[str], cache: DataCache, trust: bool = False) -> Loaded:
    from embedlab.contracts.data import Dataset

    node = configs.compose(overrides)["dataset"]
    trust = trust or _is_typed(overrides)
    return cache.get(node, constructor(node, "dataset", Dataset, trust)().load)
