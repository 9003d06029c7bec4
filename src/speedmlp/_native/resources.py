"""The number of threads and the amount of memory that a call may use."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

# Multiply-adds per thread, below which synchronization and start-up cost more than a thread gains.
MIN_THREAD_COST_PER_STEP = 400_000
MIN_THREAD_COST_PER_CALL = 8_000_000

BYTES_PER_PARAMETER = 48  # the parameters, their moments and averages, and the float64 model
CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def choose_thread_count(n_jobs: int | None, step_cost: float, call_cost: float) -> int:
    """Return how many threads pay off, given the multiply-adds of one step and of the call."""
    n_useful = min(step_cost / MIN_THREAD_COST_PER_STEP, call_cost / MIN_THREAD_COST_PER_CALL)
    return 1 if n_useful < 2 else int(min(n_useful, get_thread_limit(n_jobs)))


def get_thread_limit(n_jobs: int | None) -> int:
    """Resolve `n_jobs`. None means the physical cores, within OpenMP's thread limit."""
    if n_jobs == 1:
        return 1
    if n_jobs is None:
        limits = [library["num_threads"] for library in get_openmp_controller().info()]
        return int(min([cpu_count(only_physical_cores=True), *limits]))
    n_cores = cpu_count()
    return int(max(1, min(n_jobs if n_jobs > 0 else n_cores + 1 + n_jobs, n_cores)))


@cache
def get_openmp_controller() -> ThreadpoolController:
    """Return scikit-learn's OpenMP, which reflects OMP_NUM_THREADS and `threadpool_limits`."""
    return ThreadpoolController().select(user_api="openmp")


def check_memory(n_parameters: int) -> None:
    """Raise MemoryError if a network of this size cannot be trained within the memory limit.

    Unix overcommits: it would grant the allocation and kill the process later. Windows does not.
    """
    required = BYTES_PER_PARAMETER * n_parameters
    if sys.platform != "win32" and required > (
        available := get_memory_limit(CGROUP_ROOT, CGROUP_MEMBERSHIP)
    ):
        raise MemoryError(
            f"A network of {n_parameters:,} weights needs about {required / 2**30:,.1f} GB to "
            f"train, and this process may use {available / 2**30:.1f} GB. "
            "Reduce hidden_layer_sizes."
        )


@cache
def get_memory_limit(cgroup_root: Path, membership_file: Path) -> int:
    """Return the smallest of the physical memory and the limits of our cgroups, in bytes."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for file in iter_cgroup_limit_files(cgroup_root, membership_file):
        with suppress(OSError, ValueError):  # the file is absent, or says "max"
            limits.append(int(file.read_bytes()))
    return min(limits)


def iter_cgroup_limit_files(cgroup_root: Path, membership_file: Path) -> Iterator[Path]:
    """Yield the possible limit files of this process's cgroup and its ancestors, in v1 and v2.

    Each line of `membership_file` is "id:controllers:path". In v2 there are no controllers.
    """
    paths = {"": "/", "memory": "/"}
    with suppress(OSError):
        for line in os.fsdecode(membership_file.read_bytes()).splitlines():
            _, controllers, path = line.split(":", 2)
            paths |= dict.fromkeys(controllers.split(","), path)
    for controller, file_name in ("", "memory.max"), ("memory", "memory.limit_in_bytes"):
        parts = PurePosixPath(paths[controller]).parts[1:]
        # A container may mount its own cgroup as the root, which hides a prefix of the path.
        while parts and not os.path.isdir(cgroup_root.joinpath(controller, *parts)):
            parts = parts[1:]
        for depth in range(len(parts) + 1):
            yield cgroup_root.joinpath(controller, *parts[:depth], file_name)
