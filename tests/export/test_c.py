"""The to_c export, compiled and run as a standalone program."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from speedmlp import SpeedMLPRegressor
from tests.support.data import TASKS, make_task
from tests.support.models import predict_continuous

COMPILER = shutil.which("cc")
STRICT_FLAGS = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
MAIN_SOURCE = """
#include <stdio.h>
void NAME(const double *x, double *out);
int main(void) {
    double x[N_IN], out[N_OUT];
    while (fread(x, sizeof x, 1, stdin)) {
        NAME(x, out);
        fwrite(out, sizeof out, 1, stdout);
    }
    return 0;
}
"""
MALFORMED_NAMES = [None, "", "1st", "a b", "a\n", "größe", "_Bool"]
RESERVED_NAMES = [
    "double",
    "main",
    "exp",
    "tanhf",
    "NAN",
    "isfinite",
    "free",
    "size_t",
    "printf",
    "y1",
]
CASES = [(task, {}) for task in TASKS]
CASES += [("binary", {"activation": name}) for name in ("identity", "logistic", "tanh")]
CASES += [("multioutput", {"loss": name}) for name in ("poisson", "absolute_error", "quantile")]
CASES += [
    ("multiclass", {"loss": "squared_error"}),
    ("multiclass", {"hidden_layer_sizes": ()}),
    ("multiclass", {"hidden_layer_sizes": (2, 9, 5)}),
]


def run_command(command, **options):
    """Return the stdout of `command`, run without any sanitizer in LD_PRELOAD."""
    env = {key: value for key, value in os.environ.items() if key != "LD_PRELOAD"}
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, **options).stdout


def predict_matrix(model, X):
    return predict_continuous(model, X).reshape(len(X), -1)


def fit_task(task, **params):
    """Return a model trained for five epochs on `task`, and its X."""
    estimator, X, y = make_task(task)
    return estimator(random_state=0, max_iter=5, **params).fit(X, y), X


@pytest.fixture
def run_exported(tmp_path):
    """A function that compiles a model's C export and returns its outputs for X."""
    if not COMPILER or os.name != "posix":
        pytest.skip("requires a POSIX C compiler")

    def compile_and_run(model, X, name="predict", extra_sources=(), flags=()):
        n_outputs = len(getattr(model, "classes_", range(model.n_outputs_)))
        macros = f"#define NAME {name}\n#define N_IN {X.shape[1]}\n#define N_OUT {n_outputs}\n"
        files = []
        for i, source in enumerate([macros + MAIN_SOURCE, model.to_c(name), *extra_sources]):
            files.append(tmp_path / f"{i}.c")
            files[-1].write_text(source, "ascii")
        run_command([COMPILER, *STRICT_FLAGS, *flags, *files, "-lm", "-o", tmp_path / "program"])
        stdout = run_command([tmp_path / "program"], input=np.asarray(X, float).tobytes())
        return np.frombuffer(stdout).reshape(len(X), n_outputs)

    return compile_and_run


@pytest.mark.parametrize(("task", "params"), CASES, ids=str)
def test_to_c_matches_predict_with_timestamp_column(task, params, run_exported):
    estimator, X, y = make_task(task)
    X[:, 0] = 1.7e9 + 1e4 * X[:, 0]
    model = estimator(random_state=0, max_iter=10, **params).fit(X, y)
    assert_allclose(run_exported(model, X), predict_matrix(model, X), atol=1e-8)


@pytest.mark.parametrize("task", ["binary", "multioutput"])
def test_to_c_clips_input_and_returns_nan_for_non_finite_row(task, run_exported):
    model, X = fit_task(task)
    model.input_bounds_ = [[-np.inf, -1, -1, 0, 0, 0], [0, np.inf, 1, 1, 1, 1]]
    X[:3, 2] = np.nan, np.inf, -np.inf
    results = run_exported(model, X, flags=["-O2"])
    assert np.isnan(results[:3]).all()
    assert_allclose(results[3:], predict_matrix(model, X[3:]), atol=1e-8)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_to_c_handles_large_logits(task, run_exported):
    model, X = fit_task(task)
    assert_allclose(run_exported(model, 1e6 * X), model.predict_proba(1e6 * X), atol=1e-8)


def test_to_c_exports_edited_weights(run_exported):
    model, X = fit_task("regression")
    model.coefs_ = [np.arange(12).reshape(6, 2) % 3, [[5e-324], [0.5]]]
    model.intercepts_ = [[-np.inf, 1], [2]]
    assert_allclose(run_exported(model, X), 2 + 0.5 * np.maximum(0, X @ model.coefs_[0][:, 1:] + 1))


@pytest.mark.parametrize("shape", [(5, 1), (6, 2)])
def test_to_c_rejects_weights_of_wrong_shape(shape):
    model, _ = fit_task("regression")
    model.coefs_, model.intercepts_ = [np.ones(shape)], [np.ones(shape[1])]
    with pytest.raises(ValueError, match="must map 6 features to 1 outputs"):
        model.to_c("predict")


def test_to_c_keeps_wide_layer_off_stack(run_exported):
    model, X = fit_task("multiclass", hidden_layer_sizes=(3000,))
    results = run_exported(model, X, flags=["-Wframe-larger-than=17000"])
    assert_allclose(results, model.predict_proba(X), atol=1e-8)


def test_to_c_escapes_feature_names_and_labels(run_exported):
    """The names would end the C comment, form a trigraph or continue a line."""
    texts = ["*/ #error /*/", "what???/", "a\\\n#error\r\\", "größe \u202e😀", "\0\x7f", '$name"%s']
    estimator, X, y = make_task("multiclass", n_outputs=len(texts))
    X = pd.DataFrame(X, columns=texts)
    model = estimator(random_state=0, max_iter=2).fit(X, np.array(texts, object)[y])
    assert_allclose(run_exported(model, X), model.predict_proba(X), atol=1e-8)
    exported_names = re.findall(
        r'^ \* (?:x|out)\[\d\]: [a-z ]*(".*")$', model.to_c("predict"), re.M
    )
    assert list(map(json.loads, exported_names)) == [*texts, *model.classes_]


def test_to_c_exports_link_without_name_collisions(run_exported):
    """The function names are those of variables in the generated code."""
    (first, X), (second, _) = fit_task("binary"), fit_task("regression")
    extra_sources = [second.to_c("sizes") + second.to_c("x"), second.to_c("z")]
    assert_allclose(
        run_exported(first, X, "weights", extra_sources), first.predict_proba(X), atol=1e-8
    )


@pytest.mark.parametrize("name", [*MALFORMED_NAMES, *RESERVED_NAMES])
def test_to_c_rejects_invalid_function_name(name):
    with pytest.raises(ValueError, match=r"^name"):
        fit_task("regression")[0].to_c(name)


def test_to_c_requires_fitted_model():
    with pytest.raises(NotFittedError):
        SpeedMLPRegressor().to_c("predict")
