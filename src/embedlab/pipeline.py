"""Training from overrides: a new run, a resumed one, or a study's job."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from embedlab import changes, distributed
from embedlab.changes import OnChange
from embedlab.config import compose as configs
from embedlab.config.files import Config
from embedlab.config.imports import find
from embedlab.config.keys import RACE, is_race
from embedlab.config.overrides import keys_of, split_override
from embedlab.console import Note, log, recording, silenced
from embedlab.contracts.metric import MetricStyle
from embedlab.errors import UserError
from embedlab.experiment import Experiment
from embedlab.limits import TooLargeForFullBatch
from embedlab.loading import DataCache, Loaded, is_same_data
from embedlab.opening import open_run
from embedlab.runs import files, writer
from embedlab.runs.run import Run

_TABLES_OF = {"graph": "edges", "ratings": "ratings", "texts": "texts"}
_HYDRAS_STUDY_KEYS = ("hydra/launcher", "hydra.launcher", "hydra.sweeper")


def train(overrides: Sequence[str], data: Any = None, trust: bool = False) -> Run:
    with distributed.process_group():
        if distributed.rank():
            return _follow(data)
        try:
            run = _train(overrides, data, trust)
        except TooLargeForFullBatch as error:
            if data is not None or keys_of(overrides) & {"resume", "config"}:
                raise
            others = [o for o in overrides if split_override(o)[0] != "trainer"]
            command = shlex.join(["embedlab", "train", *others, "trainer=minibatch"])
            raise UserError(f"{error}\n{command}") from None
        distributed.from_first(run.folder)
        return run


def _follow(data: Any) -> Any:
    """A process of torchrun other than rank 0. It gets the run only if it can see the folder.

    Rank 0 sends, in this order: the config (`_experiment`) or None (`_resume`); each split's
    pending seeds (`Experiment.train_pending`); and the folder (`train`).
    """
    trust = False
    with silenced():
        if task := distributed.from_first(None):  # else the run is finished already
            config, trust = task
            Experiment(config, trust, DataCache(), data).follow()
    folder: Any = distributed.from_first(None)
    return open_run(folder, trust) if (folder / files.METRICS).exists() else None


def _train(overrides: Sequence[str], data: Any, trust: bool) -> Run:
    settings = dict(map(split_override, overrides))
    if "resume" in settings:
        return _resume(Path(settings.pop("resume")).expanduser().absolute(), settings, data, trust)
    trust = is_trusted(overrides, trust)
    if data is not None and not settings.keys() & {"dataset", "config"}:
        overrides = [*overrides, f"dataset={_dataset_for(data, overrides)}"]
    if for_studies := [k for k in keys_of(overrides) if k.startswith(_HYDRAS_STUDY_KEYS)]:
        raise UserError(f"{min(for_studies)} applies to train -m, tune and reproduce.")
    if configs.hydra_settings(overrides).sweep:
        log.warning("This is one run. To sweep over hydra.sweeper.params, add -m")
    chosen = configs.output_folder(overrides, "run")
    folder = chosen or writer.new_folder_name()
    config = configs.compose(overrides, folder) | {"output_dir": chosen and str(chosen)}
    if distributed.may_be_restarted():
        if not chosen:
            log.warning("Give output_dir=, so that a restart by torchrun continues this run")
        elif files.is_run(folder) and not changes.changes_since(folder, config, trust):
            return _resume(folder, {}, data, trust)
    writer.require_unused(folder)
    with recording() as notes:
        experiment = _experiment(config, trust, DataCache(), data)
        with writer.claim(folder, choices=configs.hydra_settings(overrides).choices) as run:
            writer.require_unused(folder)
            experiment.write_to(run, notes)
    return open_run(folder, trust, str(experiment.trainer.torch_device))


def _dataset_for(data: Any, overrides: Sequence[str]) -> str:
    """DataFrames are read as the tables of the kind that the model learns from."""
    if not isinstance(data, dict) and not hasattr(data, "iloc"):
        return "memory"
    from embedlab.config.networks import model_class
    from embedlab.config.parts import kind_of

    others = [o for o in overrides if not o.lstrip("+~").startswith("dataset.")]
    return _TABLES_OF[kind_of(model_class(configs.compose(others)["model"], trust=True))]


def _resume(folder: Path, settings: dict[str, str], data: Any, trust: bool) -> Run:
    files.read_record(folder)
    on_change = changes.on_change(settings)
    settings.pop("on_change", None)
    if others := settings.keys() - (set(changes.MOVABLE) - {"output_dir"}):
        name = min(others).replace("hydra.searchpath", "--config-dir")
        raise UserError(
            f"A resumed run keeps its settings, so {name} cannot be given. "
            "Only trainer.device, trainer.workers and the data's paths can."
        )
    if (folder / files.METRICS).exists():
        log.info("This run is already finished.")
        distributed.from_first(None)
        return open_run(folder, trust)
    config = configs.apply(files.read_config(folder), [f"{k}={v}" for k, v in settings.items()])
    with recording() as notes:
        experiment = _experiment(config, trust, DataCache(), data)
        with writer.claim(folder) as run:
            changed = changes.changes_since(folder, config, trust)
            if changed and on_change == "stop":
                raise UserError(
                    f"{changes.listed(changed)} since {folder} was started.\n"
                    "Add on_change=redo to start it again, or on_change=keep to go on regardless."
                )
            _continue(experiment, run, notes, bool(changed), on_change)
    return open_run(folder, trust, str(experiment.trainer.torch_device))


def complete(
    overrides: Sequence[str],
    folder: Path,
    cache: DataCache,
    trust: bool,
    on_change: OnChange,
    wait: bool,
) -> None:
    """See that `folder` holds this run, finished: by starting it, resuming it, or doing nothing.

    If another process is at work on it, this waits, or raises `writer.Busy`.
    """
    trust, config = is_trusted(overrides, trust), configs.compose(overrides, folder)
    choices = configs.hydra_settings(overrides).choices
    with writer.claim(folder, -1 if wait else 0, choices) as run, recording() as notes:
        is_begun = (folder / files.RECORD).exists()
        is_changed = is_begun and bool(changes.changes_since(folder, config, trust))
        if is_changed and on_change == "stop":
            raise UserError(f"{folder} was made with other code or settings.")
        if is_begun and on_change == "keep":
            if (folder / files.METRICS).exists():
                return
            placement = {key: config["trainer"][key] for key in ("device", "workers")}
            config = files.read_config(folder) | {"dataset": config["dataset"]}
            config["trainer"] |= placement
        experiment = _experiment(config, trust, cache)
        if is_begun:
            _continue(experiment, run, notes, is_changed, on_change)
        else:
            experiment.write_to(run, notes)


def _continue(
    experiment: Experiment,
    run: writer.RunWriter,
    notes: list[Note],
    is_changed: bool,
    on_change: OnChange,
) -> None:
    has_same_data = is_same_data(files.read_record(run.folder), experiment.loaded.fingerprint)
    if on_change == "redo" and (is_changed or not has_same_data):
        run.clear()
    elif not has_same_data:
        raise UserError(
            f"The data has changed since {run.folder} was started, so it cannot be continued. "
            "To start it again, add on_change=redo."
        )
    if not (run.folder / files.METRICS).exists():  # else another process has finished it
        experiment.write_to(run, notes)


def validate(
    overrides: Sequence[str],
    cache: DataCache,
    trust: bool,
    on_epoch: Callable[[int, int, float], None],
) -> tuple[str, MetricStyle, list[float]]:
    """One trial of a search."""
    config = configs.compose(overrides)
    if is_race(config):
        raise UserError("model=auto makes its own choice, and cannot be tuned. Name a model.")
    return Experiment(config, is_trusted(overrides, trust), cache).validate(on_epoch)


def _experiment(config: Config, trust: bool, cache: DataCache, data: Any = None) -> Experiment:
    """That of `model=auto` is a study, which its config names as any other part."""
    if is_race(config):
        distributed.require_alone("model=auto")
    distributed.from_first((config, trust))
    kind = find(RACE, "model._target_", trust) if is_race(config) else Experiment
    return kind(config, trust, cache, data)


def is_trusted(overrides: Sequence[str], trust: bool) -> bool:
    return trust or not configs.is_saved(overrides)


def load_data(overrides: Sequence[str], cache: DataCache, trust: bool = False) -> Loaded:
    from embedlab.config.parts import dataset_of

    config, trust = configs.compose(overrides), is_trusted(overrides, trust)
    return cache.get(config, dataset_of(config, trust), trust)
