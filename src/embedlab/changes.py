"""Noticing that stored work was done with other code or settings than today's."""

from pathlib import Path
from typing import Any, Literal

from embedlab.config.build import checked
from embedlab.config.files import Config
from embedlab.config.keys import is_race
from embedlab.config.overrides import GROUPS, PATH_KEYS
from embedlab.config.sources import changed_files, sources
from embedlab.contracts.values import leaves
from embedlab.runs import files

OnChange = Literal["stop", "redo", "keep"]

# Where a run happens and where its data lies may change. Fingerprints guard the content.
MOVABLE = ("trainer.device", "trainer.workers", *PATH_KEYS)
_DECISIVE = {*GROUPS, "seed", "runs"} - {"logger"}


def on_change(given: dict[str, str]) -> OnChange:
    return checked(given.get("on_change", "stop"), OnChange, "on_change")


def identity(config: Config) -> dict[str, Any]:
    """The settings that decide a result."""
    decisive = {key: value for key, value in config.items() if key in _DECISIVE}
    return {key: value for key, value in leaves(decisive) if key not in MOVABLE}


def changed_settings(stored: Config, today: Config) -> list[str]:
    old, new = identity(stored), identity(today)
    return [key for key in old | new if old.get(key) != new.get(key)]


def changes_since(folder: Path, config: Config, trust: bool) -> list[str]:
    """The files and settings that differ from those of the run in `folder`."""
    stored, today = files.read_config(folder), sources(config, trust)
    if is_race(config) and (folder / files.RACE).exists():  # its config is now the winner's
        today |= sources(stored, trust)
        stored = files.read_json(folder / files.RACE, dict)["config"]
    code = changed_files(files.read_record(folder)["sources"], today)
    return code + changed_settings(stored, config)


def listed(changes: list[str]) -> str:
    names = list(dict.fromkeys(changes))
    more = f" and {len(names) - 4} more" * (len(names) > 4)
    return f"{', '.join(names[:4])}{more} {'has' if len(names) == 1 else 'have'} changed"
