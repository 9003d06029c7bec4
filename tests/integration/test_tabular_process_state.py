"""Effects of the tabular estimators on threads, arguments and other process state."""

import copy
import pickle
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

from speedmlp import SpeedTabularRegressor
from tests.support.tables import make_shop_table


@pytest.mark.parametrize("n_rows", [40, 600])
@pytest.mark.parametrize("is_frame", [False, True])
def test_fit_preserves_process_state_and_arguments(is_frame, n_rows):
    X, y = make_shop_table(600)
    table = X[:n_rows] if is_frame else X[["price", "count"]][:n_rows].to_numpy(copy=True)
    arguments = table, y[:n_rows].copy(), np.linspace(0, 3, n_rows), np.arange(n_rows) // 2
    before, n_threads = copy.deepcopy(arguments), threading.active_count()
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    model = SpeedTabularRegressor(2, n_jobs=2, random_state=0, verbose=True)
    model.fit(*arguments[:3], groups=arguments[3]).predict(table)
    assert all(
        pd.DataFrame(a).equals(pd.DataFrame(b)) for a, b in zip(arguments, before, strict=True)
    )
    assert threading.active_count() == n_threads
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


def test_fit_does_not_set_multiprocessing_start_method():
    script = """if True:
        import multiprocessing, speedmlp
        speedmlp.SpeedTabularRegressor(1).fit([[0], [1]], [0, 1])
        speedmlp.SpeedMLPRegressor(verbose=True).fit([[0], [1]], [0, 1])
        multiprocessing.set_start_method("spawn")
    """
    subprocess.run([sys.executable, "-c", script], check=True)
