"""Parallel training of the members: on threads, or on a cluster under joblib's Dask backend."""

import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from joblib.parallel import get_active_backend

from speedmlp._native.deadline import Deadline
from speedmlp._tabular.members import MemberResult, MemberTrainingData, train_member
from speedmlp._training.progress import ProgressBar

POLL_SECONDS = 0.1  # Windows delivers Ctrl-C only between waits
N_QUEUED_MEMBERS = 8  # beyond one per worker, so that no worker waits for a submission

type MemberFuture = Future[MemberResult | None]
type WorkerPool = tuple[Executor, MemberTrainingData, Deadline]  # with the arguments to submit


def train_members(
    shared: MemberTrainingData,
    n_members: int,
    n_workers: int,
    deadline: Deadline,
    progress_label: str | None,
) -> tuple[list[MemberResult], bool]:
    """Return the results of the members that started, in order, and whether Ctrl-C stopped them.

    `deadline` is expired on return, so that no worker outlives the call. A `progress_label` of
    None hides the progress bar.
    """
    client = getattr(get_active_backend()[0], "client", None)
    if client and not is_dask_worker():
        pool = open_cluster_pool(client, shared, deadline)
        n_workers = sum(client.nthreads().values())
    else:  # inside a Dask task, the other fits of a search already occupy the cluster
        pool = open_thread_pool(1 if client else n_workers, shared, deadline)
    futures: list[MemberFuture] = []
    with pool as (executor, handle, deadline):
        try:
            submissions = submit_members(executor, handle, n_members, deadline, futures)
            wait_for_members(submissions, n_members, n_workers, progress_label)
            is_interrupted = False
        except KeyboardInterrupt:
            is_interrupted = True
        finally:
            deadline.expire()
        results = [result for future in futures if (result := future.result())]
    if is_interrupted and all(r.n_presented < shared.data.nonzero_weight_count for r in results):
        raise KeyboardInterrupt  # less than one epoch must not replace the previous model
    return results, is_interrupted


def submit_members(
    executor: Executor,
    shared: MemberTrainingData,
    n_members: int,
    deadline: Deadline,
    futures: list[MemberFuture],
) -> Iterator[MemberFuture]:
    """Submit one member per iteration, until the deadline, and append its future to `futures`."""
    for member_index in range(n_members):
        if member_index and deadline.has_passed():
            return
        futures.append(executor.submit(train_member, shared, member_index, deadline))
        yield futures[-1]


def wait_for_members(
    submissions: Iterator[MemberFuture], n_members: int, n_workers: int, progress_label: str | None
) -> None:
    """Draw `submissions` as workers become free, and raise the first failure when it occurs."""
    pending: set[MemberFuture] = set()
    max_pending = n_workers + N_QUEUED_MEMBERS
    # A smoothed rate would time each member from the last poll, not from its start.
    bar = ProgressBar(
        desc=progress_label,
        total=n_members,
        unit="member",
        miniters=0,
        smoothing=0,
        disable=progress_label is None,
    )
    with bar:
        while pending := pending.union(islice(submissions, max_pending - len(pending))):
            done, pending = wait(pending, POLL_SECONDS, "FIRST_COMPLETED")
            results = [future.result() for future in done]
            bar.update(sum(result.is_complete for result in results if result))


def is_dask_worker() -> bool:
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


@contextmanager
def open_thread_pool(
    n_workers: int, shared: MemberTrainingData, deadline: Deadline
) -> Iterator[WorkerPool]:
    # joblib polls its own threads every 10 ms, which is as long as a small fit.
    with ThreadPoolExecutor(n_workers) as executor:
        yield executor, shared, deadline


@contextmanager
def open_cluster_pool(
    client: Any, shared: MemberTrainingData, deadline: Deadline
) -> Iterator[WorkerPool]:
    from distributed import Event

    cluster_deadline = ClusterDeadline(deadline.timestamp, Event(client=client))
    [handle] = client.scatter([shared], hash=False)
    try:
        with client.get_executor(pure=False) as executor:
            yield executor, handle, cluster_deadline
    finally:
        cluster_deadline.event.clear()
        client.cancel(handle)  # or the workers keep the table until the next garbage collection


@dataclass
class ClusterDeadline(Deadline):
    """A deadline that a Dask event can expire in other processes."""

    event: Any = None
    last_poll_time: float = 0

    def has_passed(self) -> bool:
        if time.time() > self.last_poll_time + POLL_SECONDS:
            self.last_poll_time = time.time()
            if self.event.is_set():
                super().expire()
        return super().has_passed()

    def expire(self) -> None:
        self.event.set()
