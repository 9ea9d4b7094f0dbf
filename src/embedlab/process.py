"""The state that a process has only one of: random generators, and torch's and Hydra's settings."""

import os
import random
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from hashlib import blake2b
from typing import Any

_lock = threading.RLock()


def _new_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_lock)


@contextmanager
def exclusive() -> Iterator[None]:
    """One call at a time has that state, with torch's own defaults whatever the caller has set."""
    with _lock, ExitStack() as restore:
        if torch := sys.modules.get("torch"):  # else the caller can have set nothing
            restore.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float32)
            restore.enter_context(torch.inference_mode(False))
            restore.enter_context(torch.enable_grad())
            restore.enter_context(torch.autocast("cpu", enabled=False))
            if torch.get_default_device().type != "cpu":
                restore.enter_context(torch.device("cpu"))
        yield


@contextmanager
def private_generators(*gpus: Any) -> Iterator[None]:
    """Afterwards, Python's, numpy's and torch's generators are as the caller left them."""
    import numpy as np
    import torch

    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(gpus):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def seed_generators(*keys: int, device: Any = None) -> None:
    """Each tuple of keys, such as a seed and an epoch, gives a stream of its own."""
    import numpy as np
    import torch

    seed = int.from_bytes(blake2b(" ".join(map(str, keys)).encode(), digest_size=8).digest())
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)
    if device is not None and device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)


def generator_states(device: Any) -> dict[str, Any]:
    """In forms that `torch.load` reads with `weights_only`."""
    import numpy as np
    import torch

    kind, words, *others = np.random.get_state()  # noqa: NPY002
    states = {"python": random.getstate(), "numpy": (kind, np.asarray(words).tolist(), *others)}
    on_gpu = {"cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
    return states | {"torch": torch.get_rng_state()} | on_gpu


def restore_generators(states: dict[str, Any], device: Any) -> None:
    import numpy as np
    import torch

    random.setstate(states["python"])
    np.random.set_state(states["numpy"])  # noqa: NPY002
    torch.set_rng_state(states["torch"])
    if device.type == "cuda" and "cuda" in states:
        torch.cuda.set_rng_state(states["cuda"], device)


@cache
def die_with(parent: int) -> None:
    """A worker would otherwise outlive a killed command, and train on."""
    import psutil

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
