"""Where training runs, and its hold on torch's process-wide settings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from embedlab import distributed
from embedlab.errors import UserError, explaining_a_full_gpu
from embedlab.process import private_generators


def choose_device(name: str, key: str = "trainer.device") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    if match is None:
        raise UserError(f"{key}={name} is not one of auto, cpu, cuda, cuda:N.")
    if not torch.cuda.is_available():
        raise UserError(
            f"{key}={name}, but torch {torch.__version__} finds no CUDA GPU. Choose cpu."
        )
    index = int(match[1]) if match[1] else torch.cuda.current_device()
    if distributed.world_size() > 1 and not match[1]:
        index = distributed.local_rank()
        name = f"{name} is cuda:{index} in this process of torchrun"
    elif distributed.world_size() > 1 and distributed.local_rank():
        raise UserError(f"Under torchrun, each process needs a GPU of its own. Give {key}=cuda.")
    if index >= torch.cuda.device_count():
        last = torch.cuda.device_count() - 1
        raise UserError(f"{key}={name}, but the last GPU here is cuda:{last}.")
    return torch.device("cuda", index)


@contextmanager
def torch_settings(device: torch.device, threads: int) -> Iterator[None]:
    """Set torch's threads and current GPU, and then restore them and the random generators."""
    before = torch.get_num_threads()
    gpus = [device] if device.type == "cuda" else []
    torch.set_num_threads(threads)
    try:
        with (
            private_generators(*gpus),
            torch.cuda.device(device) if gpus else nullcontext(),
            explaining_a_full_gpu("Try a smaller model, trainer=minibatch or trainer.device=cpu."),
        ):
            yield
    finally:
        torch.set_num_threads(before)
