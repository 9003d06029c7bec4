"""Thread and memory limits."""

import os
import subprocess
import sys

import pytest
from threadpoolctl import threadpool_limits

from speedmlp import SpeedMLPClassifier
from speedmlp._native import resources


@pytest.mark.parametrize(
    ("n_jobs", "limit", "expected"),
    [(1, 8, 1), (3, 1, 3), (-1, 8, 8), (-2, 8, 7), (99, 8, 8), (None, 8, 4), (None, 3, 3)],
)
def test_thread_count_respects_n_jobs_and_openmp_limit(n_jobs, limit, expected, monkeypatch):
    monkeypatch.setattr(
        resources, "cpu_count", lambda only_physical_cores=False: 4 if only_physical_cores else 8
    )
    with threadpool_limits(limit, "openmp"):
        assert resources.choose_thread_count(n_jobs, 1e12, 1e12) == expected
        assert resources.choose_thread_count(n_jobs, 1e4, 1e12) == 1


def test_thread_count_respects_omp_num_threads():
    """joblib limits the threads of its workers through this variable."""
    code = """
from speedmlp._native import resources
resources.cpu_count = lambda **_: 8
print(resources.get_thread_limit(None))
"""
    environment = os.environ | {"OMP_NUM_THREADS": "7"}
    assert int(subprocess.check_output([sys.executable, "-c", code], env=environment)) == 7


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not overcommit memory")
@pytest.mark.parametrize("file_name", ["memory.max", "memory/memory.limit_in_bytes"])
@pytest.mark.parametrize("limit", ["1000000", "max", str(2**63 - 4096)])
def test_memory_check_respects_cgroup_limit(file_name, limit, tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    (tmp_path / file_name).write_text(limit + "\n")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    model = SpeedMLPClassifier((200, 200), max_iter=1)
    if limit == "1000000":
        with pytest.raises(MemoryError, match="hidden_layer_sizes"):
            model.fit([[0], [1]], [0, 1])
    else:
        model.fit([[0], [1]], [0, 1])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not overcommit memory")
@pytest.mark.parametrize("limited_group", ["", "slice", "slice/job"])
@pytest.mark.parametrize("hidden_prefix", ["", "/docker/container"])
@pytest.mark.parametrize(
    ("controller", "file_name"), [("", "memory.max"), ("memory", "memory.limit_in_bytes")]
)
def test_memory_limit_is_minimum_over_cgroup_ancestors(
    controller, file_name, hidden_prefix, limited_group, tmp_path
):
    limits = dict.fromkeys(["", "slice", "slice/job"], 9000) | {limited_group: 5000, "other": 1}
    for group, limit in limits.items():
        (tmp_path / controller / group).mkdir(exist_ok=True)
        (tmp_path / controller / group / file_name).write_text(f"{limit}\n")
    membership_file = tmp_path / "cgroup"
    membership_file.write_text(f"3:cpu,cpuacct:/other\n0:{controller}:{hidden_prefix}/slice/job\n")
    assert resources.get_memory_limit(tmp_path, membership_file) == 5000
