"""Hashes of the code behind a config's model and dataset, so that an edit is noticed."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from embedlab.config.build import nested_targets
from embedlab.config.files import Config
from embedlab.config.imports import find, is_users_file

_OUR_PARTS = ("embedlab.models.", "embedlab.datasets.")
_as_imported: dict[str, tuple[Any, str]] = {}


class Source(NamedTuple):
    file: str
    on_disk: str
    in_use: str
    """Differs from `on_disk` if the file was edited after this process imported it."""


def sources(
    config: Config, trust: bool, keys: tuple[str, ...] = ("model", "dataset", "task")
) -> dict[str, Source]:
    """By module. Imports are followed as far as they stay in the user's code, or in our part's."""
    found: dict[str, Source] = {}
    for path in dict.fromkeys(_named(config, keys)):
        target = find(path, "_target_", trust or path.startswith(("torch.nn.", "torch_geometric.")))
        if (module := getattr(target, "__module__", None)) == "__main__":
            digest = _digest(
                _source_of(target).encode()
            )  # the rest of that script is not the model
            found[path] = Source(f"the code of {target.__name__}", digest, digest)
        elif module and not module.startswith("embedlab.tasks"):
            _follow(module, module.partition(".")[0], found)
    if "model" in keys and config.get("init"):
        weights = Path(config["init"], "weights.safetensors")
        with suppress(OSError), weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
            found["init"] = Source(str(weights), digest, digest)
    return found


def changed_files(recorded: dict[str, str], today: dict[str, Source]) -> list[str]:
    """A run of format 1 recorded nothing, so nothing is known to have changed."""
    changed = [
        source.file for name, source in today.items() if recorded.get(name) != source.on_disk
    ]
    return changed if recorded else []


def _source_of(target: Any) -> str:
    """A notebook keeps the source of its functions, but not of its classes."""
    with suppress(OSError, TypeError):
        return inspect.getsource(target)
    members = vars(target).values() if inspect.isclass(target) else ()
    return "".join(_source_of(member) for member in members if inspect.isfunction(member))


def _named(config: Config, keys: tuple[str, ...]) -> Iterator[str]:
    from embedlab.config.networks import model_path  # it imports torch

    for key in keys:
        node = config[key]
        yield from nested_targets(node)
        if key == "model":
            yield model_path(node)
        elif "." in str(node.get("class_name")):
            yield node["class_name"]
        elif key == "task":
            yield from (metric["function"] for metric in node.get("metrics", {}).values())


def _follow(name: str, root: str, found: dict[str, Source]) -> None:
    spec = _spec_of(name)
    if name in found or spec is None or not str(spec.origin).endswith(".py"):
        return
    try:
        code = Path(spec.origin).read_bytes()
    except OSError:
        return
    digest = _digest(code)
    if _as_imported.get(name, (None,))[0] is not spec:
        _as_imported[name] = spec, digest
    found[name] = Source(spec.origin, digest, _as_imported[name][1])
    for imported in _imports(code, spec.parent):
        if _is_followed(imported, root):
            _follow(imported, root, found)


def _spec_of(name: str) -> Any:
    """Without importing anything: `find_spec("a.b")` would run `a`, which may be a script."""
    if spec := getattr(sys.modules.get(name), "__spec__", None):
        return spec
    with suppress(ImportError, ValueError, KeyError):
        if not (package := name.rpartition(".")[0]):
            return find_spec(name)
        if folders := getattr(_spec_of(package), "submodule_search_locations", None):
            return PathFinder.find_spec(name, folders)
    return None


def _is_followed(name: str, root: str) -> bool:
    top = name.partition(".")[0]
    if root == "embedlab" or top in (
        "embedlab",
        "torch",
        "torch_geometric",
        *sys.stdlib_module_names,
    ):
        return name.startswith(_OUR_PARTS)
    spec = _spec_of(top)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return top == root or any(map(is_users_file, places))


@cache
def _imports(code: bytes, package: str) -> list[str]:
    """Each module that the code may import: `from a import b` gives a, and a.b."""
    names: list[str] = []
    with suppress(SyntaxError, ImportError):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names


def _digest(code: bytes) -> str:
    return hashlib.sha256(code.replace(b"\r\n", b"\n")).hexdigest()[:16]
