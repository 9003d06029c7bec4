"""Fixtures for all tests."""

import numpy as np
import pytest

from speedmlp._native import core


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=core.list_available_isas())
def isa(request):
    """Each instruction set that the CPU supports, selected for the duration of the test."""
    previous_isa = core.get_isa()
    core.set_isa(request.param)
    yield request.param
    core.set_isa(previous_isa)
