"""The one way through: config, dataset, split, model, trainer, run folder."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from embedlab.config import compose as configs
from embedlab.config.build import checked, constructor
from embedlab.config.compose import Config
from embedlab.console import log
from embedlab.contracts.values import Count, Natural
from embedlab.errors import UserError
from embedlab.runs import files, writer
from embedlab.runs.run import Run

_TOP_LEVEL = {*configs.GROUPS, "seed", "runs", "output_dir"}
# Where the run happens and where its data lies may change. The fingerprint guards the content.
_RESUME_KEYS = ("trainer.device", *(key for key in configs.PATH_KEYS if key != "output_dir"))


def train(overrides: Sequence[str], data: Any = None, trust: bool = False) -> Run:
    settings = dict(map(configs.split_override, overrides))
    if "resume" in settings:
        return _resume(Path(settings.pop("resume")).expanduser().absolute(), settings, data, trust)
    if data is not None and "dataset" not in settings:
        overrides = [*overrides, "dataset=memory"]
    config = configs.compose(overrides)
    if unknown := config.keys() - _TOP_LEVEL:
        raise UserError(f"There is no setting '{min(unknown)}'.")
    folder = Path(config["output_dir"] or writer.new_folder_name())
    writer.require_unused(folder)
    return _execute(config, folder, data, trust=True)


def _resume(folder: Path, settings: dict[str, str], data: Any, trust: bool) -> Run:
    fingerprint = files.read_record(folder).get("data_fingerprint", "")
    if others := settings.keys() - set(_RESUME_KEYS):
        raise UserError(
            f"A resumed run keeps its settings, so {min(others)} cannot be given. "
            f"Only these can: {', '.join(_RESUME_KEYS)}."
        )
    if (folder / files.METRICS).exists():
        log.info("This run is already finished.")
        return Run(folder)
    config = files.read_config(folder)
    for key, value in settings.items():
        configs.assign(config, key, value)
    configs.make_paths_absolute(config)
    return _execute(config, folder, data, trust, resumed_fingerprint=fingerprint)


def _execute(
    config: Config, folder: Path, data: Any, trust: bool, resumed_fingerprint: str | None = None
) -> Run:
    first_seed = checked(config.get("seed"), Natural, "seed")
    seeds = range(first_seed, first_seed + checked(config.get("runs"), Count, "runs"))

    # Imported here so that a misspelt key is answered without the wait for torch.
    from embedlab.contracts.graph import Dataset
    from embedlab.contracts.model import GradientModel, Model, Optimizer, Schedule
    from embedlab.contracts.task import Task
    from embedlab.trainer.loop import Job, Trainer

    def part(key: str, base: Any) -> Any:
        return constructor(config.get(key), key, base, trust)

    dataset, task = part("dataset", Dataset)(), part("task", Task)()
    build_model, trainer = part("model", Model), part("trainer", Trainer)()
    schedule = part("scheduler", Schedule)()
    optimizer = part("optimizer", Optimizer)() if config["optimizer"]["_target_"] else None
    if issubclass(build_model.func, GradientModel) != (optimizer is not None):
        suitable = "optimizer=none" if optimizer else "optimizer=adam, adamw or sgd"
        raise UserError(f"{build_model.func.__name__} needs {suitable}.")
    if task.name not in build_model.func.tasks:
        suitable = " or ".join(f"task={name}" for name in build_model.func.tasks)
        raise UserError(f"{build_model.func.__name__} cannot do task={task.name}. Use {suitable}.")

    started = time.perf_counter()
    graph = dataset.load() if data is None else dataset.adopt(data)
    log.info(f"Data: {graph.describe()}")
    fingerprint = graph.fingerprint()
    if resumed_fingerprint not in (None, fingerprint):
        raise UserError(f"The data has changed since {folder} was started, so it cannot resume.")
    load_seconds = time.perf_counter() - started

    with writer.claim(folder) as run:
        if (folder / files.METRICS).exists() and resumed_fingerprint:
            return Run(folder)  # another process finished it meanwhile
        if resumed_fingerprint is None:
            names = {"names": graph.names, "classes": graph.classes, "multilabel": graph.multilabel}
            run.begin(config, fingerprint, names)
        try:
            started = time.perf_counter()
            for number, split in enumerate(task.divide(graph)):
                if not (pending := run.pending(number, seeds)):
                    continue
                workspace = writer.SplitWorkspace(folder, number)
                job = Job(build_model, optimizer, schedule, split, workspace)
                for outcome in trainer.fit(job, pending, announce=number == 0):
                    run.add(number, outcome, time.perf_counter() - started)
                    del outcome  # its arrays can be as large as the next model
                    started = time.perf_counter()
            run.finish(load_seconds)
        except KeyboardInterrupt:
            log.warning(f"Interrupted. Continue with: resume={folder}")
            raise
        except Exception:
            if resumed_fingerprint is None:
                run.abandon_if_empty()
            raise
    return Run(folder)
