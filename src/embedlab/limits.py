"""What this computer can hold and run."""

import os

import psutil

from embedlab.errors import UserError


def memory() -> int:
    return psutil.virtual_memory().total


def cores() -> int:
    """The cores that this process may use, which a cluster's scheduler can restrict."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def require_memory(size: float, what: str) -> None:
    """Refuse, before the allocation, `size` bytes that cannot fit."""
    if size > memory():
        raise UserError(
            f"{what} would need about {size / 1e9:,.1f} GB of memory, "
            f"and this computer has {memory() / 1e9:,.1f} GB."
        )
