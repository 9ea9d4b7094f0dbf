"""Running a study's jobs on all visible GPUs, with a process for each."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from embedlab.process import die_with

Result = tuple[int, str | None]


def visible() -> int:
    import torch

    return torch.cuda.device_count()


def on_gpus(job: Callable[[int], Result], numbers: range, gpus: int) -> Iterator[Result]:
    """`job(number)` for each number, as they finish. A GPU takes the next job when it is free."""
    waiting, workers = iter(numbers), [_worker() for _ in range(gpus)]
    running: dict[Future[Result], tuple[int, int]] = {}

    def give_next(gpu: int) -> None:
        if (number := next(waiting, None)) is not None:
            running[workers[gpu].submit(_on, _choose, gpu, job, number)] = gpu, number

    try:
        for gpu in range(gpus):
            give_next(gpu)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                gpu, number = running.pop(future)
                try:
                    result = future.result()
                except BrokenProcessPool:
                    workers[gpu] = _worker()
                    result = number, f"The process on GPU {gpu} was killed, perhaps out of memory."
                give_next(gpu)
                yield result
    finally:
        for worker in workers:
            worker.shutdown(kill_workers=True)


def _worker() -> Any:
    """CUDA does not survive a fork. loky starts a new Python, without running the user's script."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, initializer=die_with, initargs=(os.getpid(),))


def _on(
    choose: Callable[[int], None], gpu: int, job: Callable[[int], Result], number: int
) -> Result:
    choose(gpu)
    return job(number)


def _choose(gpu: int) -> None:
    """`trainer.device=auto` and `cuda` mean torch's current GPU."""
    import torch

    torch.cuda.set_device(gpu)
