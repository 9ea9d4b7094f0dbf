"""Working as one of the processes that `torchrun` starts. Alone, each function does nothing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from itertools import chain
from typing import Any, NamedTuple

from embedlab.errors import UserError

_is_dividing: ContextVar[bool] = ContextVar("is_dividing", default=False)
_patient_group: ContextVar[Any] = ContextVar("patient_group", default=None)
_LOST_CONTACT = ("gloo", "nccl", "connection closed", "connection reset")


def world_size() -> int:
    is_launched = {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys()
    return int(os.environ["WORLD_SIZE"]) if is_launched else 1


def rank() -> int:
    """The process of rank 0 writes the run."""
    return int(os.environ["RANK"]) if world_size() > 1 else 0


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def may_be_restarted() -> bool:
    return int(os.environ.get("TORCHELASTIC_MAX_RESTARTS", 0)) > 0


def require_alone(what: str) -> None:
    if world_size() > 1:
        raise UserError(f"{what} cannot be shared among processes. Start it without torchrun.")


class Share(NamedTuple):
    """This process's `rows` of a batch. With its loss times `weight`, the mean over the processes
    is the loss of the whole batch."""

    rows: slice
    weight: float


def share(examples: int) -> Share:
    processes = world_size()
    start, stop = (examples * r // processes for r in (rank(), rank() + 1))
    if start == stop:  # it must still take part in the step
        return Share(slice(0, examples), 0)
    return Share(slice(start, stop), (stop - start) * processes / examples)


@contextmanager
def dividing() -> Iterator[None]:
    """Around work that every process does, and that `own` and `joined` may so divide."""
    token = _is_dividing.set(world_size() > 1)
    try:
        yield
    finally:
        _is_dividing.reset(token)


def own[T](items: Sequence[T]) -> Sequence[T]:
    """Each item goes to exactly one process."""
    if not _is_dividing.get():
        return items
    start, stop = (len(items) * r // world_size() for r in (rank(), rank() + 1))
    return items[start:stop]


def joined(tensors: list[Any], device: Any) -> list[Any]:
    """From a tensor for each of this process's `own` items, those for all items."""
    if not _is_dividing.get():
        return tensors
    everyones = from_each([tensor.cpu().clone() for tensor in tensors])
    return [tensor.to(device) for tensor in chain.from_iterable(everyones)]


def from_each[T](value: T) -> list[T]:
    if world_size() == 1:
        return [value]
    import torch.distributed as dist

    values: list[Any] = [None] * world_size()
    dist.all_gather_object(values, value)
    return values


def from_first[T](value: T) -> T:
    """That of rank 0. What the others give is ignored."""
    if world_size() == 1:
        return value
    import torch.distributed as dist

    values = [value]
    dist.broadcast_object_list(values, 0, _patient_group.get())
    return values[0]


@contextmanager
def process_group() -> Iterator[None]:
    """Joins the other processes, unless the caller's script has."""
    if world_size() == 1:
        yield
        return
    import torch
    import torch.distributed as dist

    is_ours = not dist.is_initialized()
    try:
        if is_ours:
            has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
            store, *_ = next(dist.rendezvous("env://"))
            # After a restart, torchrun's store still holds the addresses of the dead processes.
            store = dist.PrefixStore(f"embedlab{_attempt(store)}", store)
            backend = "cpu:gloo,cuda:nccl" if has_nccl else "gloo"
            dist.init_process_group(backend, store=store, rank=rank(), world_size=world_size())
        # The others wait in this group while rank 0 scores and writes, which can take hours.
        _patient_group.set(dist.new_group(backend="gloo", timeout=timedelta(days=7)))
        yield
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or any(s in str(error).lower() for s in _LOST_CONTACT):
            reason = str(error).partition("\n")[0][:300]
            raise UserError(
                f"Process {rank()} lost contact with another one: {reason}\n"
                "To continue the run, start torchrun again with resume=RUN, and --trust if it has "
                "code of your own."
            ) from None
        raise
    if is_ours:  # not after an error, when it could wait for a process that has gone
        dist.destroy_process_group()


def _attempt(store: Any) -> int:
    """A number that is the same in all processes, and new each time that they join."""
    return (store.add("embedlab/joined", 1) - 1) // world_size()
