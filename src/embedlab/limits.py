"""What this process may hold and run."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from embedlab.errors import UserError

_OWN_GROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class TooLargeForFullBatch(UserError):
    """Mini-batches would do. Whoever knows the command adds it to the message."""


def memory() -> int:
    """In bytes: the computer's, or less in a container or a Slurm job."""
    return _tightest()[0]


def cores() -> int:
    """The cores that this process may use, which a cluster's scheduler can restrict."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def shortage(size: float, what: str, device: Any = None) -> str | None:
    """A sentence, if `size` bytes cannot fit in memory, or in that of a GPU `device`."""
    limit, owner = _tightest()
    if device is not None and device.type == "cuda":
        import torch

        limit, owner = torch.cuda.get_device_properties(device).total_memory, "the GPU has"
    if size <= limit:
        return None
    needed, there = (f"{amount / 1e9:,.1f} GB" for amount in (size, limit))
    return f"{what} would need about {needed} of memory, and {owner} {there}."


def require_memory(size: float, what: str, advice: str = "") -> None:
    """Refuse, before the allocation, `size` bytes that cannot fit."""
    if problem := shortage(size, what):
        raise UserError(f"{problem}\n{advice}".strip())


def _tightest() -> tuple[int, str]:
    limits = [(psutil.virtual_memory().total, "this computer has")]
    if allotted := _slurm_megabytes():
        limits.append((allotted * 2**20, "this Slurm job has"))
    limits += [(size, "this container or job is limited to") for size in _cgroup_limits()]
    return min(limits, key=lambda limit: limit[0])


def _slurm_megabytes() -> int:
    """Slurm may enforce these by polling, with no control group. 0 means no limit."""
    names = "MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"
    values = (os.environ.get(f"SLURM_{name}", "") for name in names)
    per_node, per_core, allotted = (int(value) if value.isdecimal() else 0 for value in values)
    return per_node or per_core * allotted


@cache
def _cgroup_limits() -> list[int]:
    limits = []
    for file in _limit_files():
        with suppress(OSError, ValueError):  # there is no such group, or its limit is "max"
            limits.append(int(file.read_text()))
    return limits


def _limit_files() -> Iterator[Path]:
    """Those of Linux's control groups, version 2 or 1. Each enclosing group's limit holds too."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                yield _CGROUPS / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield _CGROUPS / "memory" / folder / "memory.limit_in_bytes"
