"""Propagation of max_time, interrupts and errors to all members. No test depends on timing."""

import _thread
import re
import signal
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from numpy.testing import assert_array_equal

from speedmlp import SpeedTabularRegressor
from speedmlp._native import resources
from speedmlp._native.deadline import Deadline
from speedmlp._tabular import intervals, parallel
from tests.support.data import make_nonlinear_regression

X, y = make_nonlinear_regression(1000)
TIMEOUT_SECONDS = 120  # reached only if a test fails


class MemberGate:
    """A replacement for train_member that blocks members at a known point.

    `n_blocked` members, from `first_index` on, block after they start. Once all are blocked,
    `action(deadline)` is called once. They resume when the deadline expires.
    """

    def __init__(self, monkeypatch, first_index, n_blocked, action):
        self.first_index, self.action, self.results = first_index, action, {}
        self.barrier, self.expired = threading.Barrier(n_blocked), threading.Event()
        self.train_member, expire = parallel.train_member, Deadline.expire
        monkeypatch.setattr(parallel, "train_member", self)
        monkeypatch.setattr(
            Deadline, "expire", lambda deadline: (expire(deadline), self.expired.set())
        )

    def __call__(self, task, member_index, deadline):
        if self.first_index <= member_index < self.first_index + self.barrier.parties:
            deadline = BlockingDeadline(self, deadline)
        self.results[member_index] = self.train_member(task, member_index, deadline)
        return self.results[member_index]

    def get_completion_flags(self):
        """Return whether each member that started ran to completion, in member order."""
        return [result.is_complete for _, result in sorted(self.results.items()) if result]


class BlockingDeadline(Deadline):
    """A deadline that blocks on its second poll, after the member has started."""

    def __init__(self, gate, deadline):
        self.gate, self.deadline, self.n_polls = gate, deadline, 0

    def has_passed(self):
        self.n_polls += 1
        if self.n_polls == 2:
            if self.gate.barrier.wait(TIMEOUT_SECONDS) == 0:
                self.gate.action(self.deadline)
            assert self.gate.expired.wait(TIMEOUT_SECONDS)
        return self.deadline.has_passed()


@pytest.fixture(autouse=True)
def two_cores_and_sigint_handler(monkeypatch):
    monkeypatch.setattr(resources, "cpu_count", lambda: 2)
    # Background jobs ignore SIGINT by default.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


def make_ensemble(n_members=6, **params):
    return SpeedTabularRegressor(n_members, n_jobs=2, random_state=0, **params)


def send_interrupt(deadline):
    _thread.interrupt_main()


def test_max_time_stops_all_members_and_keeps_completed(monkeypatch):
    expected = make_ensemble(2).fit(X, y)
    gate = MemberGate(monkeypatch, 2, 2, lambda deadline: deadline.expire())
    model = make_ensemble(max_time=1e6).fit(X, y)
    assert gate.get_completion_flags() == [True, True, False, False]
    assert (expected.stop_reason_, model.stop_reason_) == ("converged", "max_time")
    assert model.n_members_ == 2
    assert_array_equal(model.predict(X), expected.predict(X))


def test_expired_max_time_still_returns_one_member():
    model = make_ensemble(max_time=1e-12).fit(X, y)
    assert (model.stop_reason_, model.n_members_) == ("max_time", 1)
    assert model.score(X, y) > -1


def test_interrupt_stops_all_members_and_keeps_completed(monkeypatch):
    expected, model = make_ensemble(2).fit(X, y), make_ensemble()
    gate = MemberGate(monkeypatch, 2, 2, send_interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert gate.get_completion_flags() == [True, True, False, False]
    assert model.stop_reason_ == "interrupted"
    assert_array_equal(model.predict(X), expected.predict(X))


def test_interrupt_after_training_keeps_members(monkeypatch):
    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    expected, model = make_ensemble(2).fit(X, y), make_ensemble(2)
    monkeypatch.setattr(intervals, "fit_residual_scale", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.stop_reason_ == "interrupted"
    assert_array_equal(model.predict(X), expected.predict(X))


def test_interrupt_before_progress_keeps_previous_model(monkeypatch):
    model = make_ensemble(1).fit(X, y)
    before, train_member = model.predict(X), parallel.train_member

    def raise_interrupt(submissions, *_):
        list(submissions)
        raise KeyboardInterrupt

    def train_incomplete_member(task, member_index, deadline):
        result = train_member(task, member_index, deadline)
        return result and result._replace(stop_reason="max_time", n_presented=50)

    monkeypatch.setattr(parallel, "wait_for_members", raise_interrupt)
    monkeypatch.setattr(parallel, "train_member", train_incomplete_member)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_members=2).fit(X, -y)
    assert_array_equal(model.predict(X), before)


def test_interrupt_during_submission_stops_started_members(monkeypatch):
    started, submit = threading.Event(), ThreadPoolExecutor.submit
    gate = MemberGate(monkeypatch, 0, 1, lambda deadline: started.set())

    def submit_or_interrupt(pool, function, task, member_index, deadline):
        if member_index and started.wait(TIMEOUT_SECONDS):
            raise KeyboardInterrupt
        return submit(pool, function, task, member_index, deadline)

    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        make_ensemble().fit(X, y)
    assert gate.get_completion_flags() == [False]


def test_member_failure_stops_other_members(monkeypatch):
    gate = MemberGate(monkeypatch, 0, 2, lambda deadline: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        make_ensemble(2).fit(X, y)
    assert gate.get_completion_flags() == [False]


def test_no_member_is_submitted_after_max_time(monkeypatch):
    submit = Mock(side_effect=ThreadPoolExecutor.submit)
    monkeypatch.setattr(ThreadPoolExecutor, "submit", lambda *arguments: submit(*arguments))
    MemberGate(monkeypatch, 2, 2, lambda deadline: deadline.expire())
    assert make_ensemble(10_000, max_time=1e6).fit(X, y).n_members_ == 2
    assert submit.call_count < 20


def test_members_beyond_queue_length_are_trained():
    assert make_ensemble(12).fit(X[:100], y[:100]).n_members_ == 12


def test_progress_bar_shows_mean_rate(monkeypatch, capsys):
    """On a mock clock, each poll takes one second and the only member takes ten polls."""
    seconds, future = [0.0], Future()

    def wait_one_second(pending, *_):
        seconds[0] += 1
        if seconds[0] < 10:
            return set(), pending
        future.set_result(Mock(is_complete=True))
        return pending, set()

    monkeypatch.setattr("tqdm.std.time", lambda: seconds[0])
    monkeypatch.setattr(parallel, "wait", wait_one_second)
    parallel.wait_for_members(iter([future]), 1, 1, progress_label="")
    assert set(re.findall(r"[\d.]+(?=s/member|member/s)", capsys.readouterr().err)) == {"10.00"}
