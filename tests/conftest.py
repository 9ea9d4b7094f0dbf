import os
from itertools import count
from pathlib import Path

# Before torch loads: threads that spin while they wait would starve the other test process.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import pytest
import torch
from hypothesis import HealthCheck, settings

import embedlab

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=60, suppress_health_check=HealthCheck
)
settings.load_profile("quick")

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # runs the GPU kernels' code on the CPU

REAL_DATA = os.environ.get("EMBEDLAB_DATA") and Path(os.environ["EMBEDLAB_DATA"]).absolute()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test downloads, or writes outside its own folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EMBEDLAB_OFFLINE", "1")
    monkeypatch.setenv("EMBEDLAB_DATA", str(tmp_path / "data"))


@pytest.fixture
def real_data(monkeypatch):
    """Point embedlab at the real data and give the path of a part of it, or skip."""

    def use(part):
        if not REAL_DATA or not (REAL_DATA / part).exists():
            pytest.skip(f"needs {part} under EMBEDLAB_DATA")
        monkeypatch.setenv("EMBEDLAB_DATA", str(REAL_DATA))
        return REAL_DATA / part

    return use


@pytest.fixture
def write(tmp_path):
    numbers = count()

    def write_file(content, name=None):
        path = tmp_path / (name or f"table{next(numbers)}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def train():
    """`embedlab.train`, on the CPU unless told otherwise."""
    return lambda *overrides, **more: embedlab.train("trainer.device=cpu", *overrides, **more)
