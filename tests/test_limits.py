import pytest

from embedlab import UserError, limits


@pytest.fixture
def groups(tmp_path, monkeypatch, write):
    """Writes /proc/self/cgroup and the files under /sys/fs/cgroup."""

    def make(own, files):
        monkeypatch.setattr(limits, "_OWN_GROUPS", write(own, "own"))
        monkeypatch.setattr(limits, "_CGROUPS", tmp_path / "groups")
        for name, limit in files.items():
            write(f"{limit}\n", f"groups/{name}")
        limits._cgroup_limits.cache_clear()

    yield make
    limits._cgroup_limits.cache_clear()


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/\n", {"memory.max": 10**8}),
        ("0::/job/step\n", {"job/memory.max": 10**8, "job/step/memory.max": "max"}),
        ("4:memory:/docker/a\n1:cpu:/\n", {"memory/memory.limit_in_bytes": 10**8}),
    ],
)
def test_a_control_groups_limit_is_heeded(own, files, groups):
    groups(own, files)
    limits.require_memory(10**8, "This")
    with pytest.raises(UserError, match=r"container or job is limited to 0\.1 GB"):
        limits.require_memory(10**9, "This")


def test_a_slurm_jobs_limit_is_heeded(groups, monkeypatch):
    groups("0::/\n", {"memory.max": "max"})
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert limits.memory() > 2**30
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "2")
    assert limits.memory() == 200 * 2**20
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "300")
    assert limits.memory() == 300 * 2**20
