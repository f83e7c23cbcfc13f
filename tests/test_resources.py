import os

import pytest

from piscan import resources
from piscan.errors import UsageError


@pytest.fixture
def node(monkeypatch, tmp_path):
    """A 64-core node with no limits. Call it to write cgroup files."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "own")
    for name in [*resources.CPU_VARIABLES, "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"]:
        monkeypatch.delenv(name, raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize("name", ["SLURM_CPUS_PER_TASK", "NCPUS", "NSLOTS", "LSB_DJOB_NUMPROC"])
def test_schedulers_set_the_cpus(node, monkeypatch, name):
    assert resources.cpu_budget() == 64
    monkeypatch.setenv(name, "3")
    assert (resources.cpu_budget(), resources.cpu_budget(5)) == (3, 5)
    monkeypatch.setenv(name, "100")
    assert resources.cpu_budget() == 64


def test_slurm_sets_the_memory(node, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "300")
    assert resources.memory_budget() == 600 * 2**20


def test_a_parent_cgroup_v2_limits_both(node):
    node({"own": "0::/job/step\n", "job/step/cpu.max": "max 100000", "job/step/memory.max": "max"})
    node({"job/cpu.max": "250000 100000", "job/memory.max": "300000000"})
    assert (resources.cpu_budget(), resources.memory_budget()) == (2, 300_000_000)


def test_cgroup_v1_limits_both(node):
    node({"own": "4:cpu,cpuacct:/job\n3:memory:/job\n", "memory/job/memory.limit_in_bytes": "999"})
    for folder, quota in [("cpu,cpuacct", "-1"), ("cpu,cpuacct/job", "400000")]:
        node({f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"})
    assert (resources.cpu_budget(), resources.memory_budget()) == (4, 999)


def test_sizes():
    assert [*map(resources.parse_size, ["200M", "1.5g", "2 GiB"])] == [200 << 20, 3 << 29, 2 << 30]
    with pytest.raises(UsageError, match="with a unit"):
        resources.parse_size("4000")
