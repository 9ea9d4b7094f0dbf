"""Running jobs in forked copies of this process, which start at once and share its data."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import torch

from embedlab.errors import UserError

_work: Callable[[Any], Any]  # set in a worker, never in the parent


def can_fork() -> bool:
    """Forking is unsafe off Linux, and autograd refuses it once it has started GPU threads."""
    daemon = multiprocessing.current_process().daemon
    return sys.platform == "linux" and not daemon and not torch.cuda.is_available()


def in_workers[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int
) -> Iterator[Result]:
    """`work(job)` for each job, in the order in which they finish."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(workers, context, _enter_worker, (work,)) as pool:
        try:
            for future in as_completed([pool.submit(_run, job) for job in jobs]):
                yield future.result()
        except BrokenProcessPool as error:
            raise UserError(
                "A worker process was killed, perhaps for lack of memory. Try trainer.workers=1."
            ) from error
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def _enter_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(job: Any) -> Any:
    # OpenMP ties its pool to the calling thread. The one that forked believes it still has the
    # parent's, and would wait for it for ever.
    with ThreadPoolExecutor(1) as fresh:
        return fresh.submit(_work, job).result()
