"""Where training runs, and its hold on torch's process-wide settings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from hashlib import blake2b

import torch

from embedlab.errors import UserError, explaining_a_full_gpu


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
    if index >= torch.cuda.device_count():
        last = torch.cuda.device_count() - 1
        raise UserError(f"{key}={name}, but the last GPU here is cuda:{last}.")
    return torch.device("cuda", index)


@contextmanager
def borrowed(device: torch.device, threads: int) -> Iterator[None]:
    """Set torch's threads and current GPU, and afterwards restore them and its random state."""
    before = torch.get_num_threads()
    gpus = [device] if device.type == "cuda" else []
    torch.set_num_threads(threads)
    try:
        with (
            torch.random.fork_rng(gpus),
            torch.cuda.device(device) if gpus else nullcontext(),
            explaining_a_full_gpu("Try a smaller model, trainer=minibatch or trainer.device=cpu."),
        ):
            yield
    finally:
        torch.set_num_threads(before)


def reseed(device: torch.device, seed: int, epoch: int) -> None:
    """Give each epoch its own random stream, so that a checkpoint needs no generator state."""
    mixed = int.from_bytes(blake2b(f"{seed} {epoch}".encode(), digest_size=8).digest())
    torch.default_generator.manual_seed(mixed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(mixed)
