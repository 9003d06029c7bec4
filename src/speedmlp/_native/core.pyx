# cython: language_level=3, boundscheck=False, wraparound=False
# cython: freethreading_compatible=True, auto_pickle=False
"""The binding of the C core: it checks array sizes, passes pointers and releases the GIL.

core.pyi documents the public names. Per-call overhead matters for one-row predictions and small
batches, so an error message is formatted only after its check has failed.
"""

import os

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_MAX
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from speedmlp._native.csrc cimport *

include "checks.pxi"
include "isa.pxi"
include "matrix.pxi"
include "network.pxi"
include "ensemble.pxi"
include "selection.pxi"
include "features.pxi"
