"""HistoryDisplay and ImportanceDisplay."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from speedmlp import HistoryDisplay, ImportanceDisplay, SpeedMLPClassifier
from tests.support.data import make_heteroscedastic_regression, make_task
from tests.support.tables import fit_tabular

_, X, y = make_task("multiclass", 1000)


@pytest.fixture
def plot_history():
    """HistoryDisplay.from_estimator on the Agg backend. Figures are closed afterwards."""
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    yield HistoryDisplay.from_estimator
    pyplot.close("all")


def test_history_display_plots_history(plot_history):
    model = SpeedMLPClassifier(random_state=0).fit(X, y)
    display = plot_history(model)
    for ax, key in zip(display.axes_, ("loss", "presented", "seconds"), strict=True):
        assert_array_equal(ax.lines[0].get_ydata(), model.history_[key])
    assert plot_history(model, axes=display.axes_, name="again").figure_ is display.figure_


@pytest.mark.parametrize(
    ("params", "label"),
    [
        ({}, "decay begins,\nvalidation ends"),
        ({"early_stopping": True}, "decay begins"),
        ({"solver": "sgd", "learning_rate": "adaptive", "tol": 1}, None),
        ({"solver": "sgd", "learning_rate": "invscaling"}, None),
        ({"solver": "lbfgs", "max_iter": 5}, None),
    ],
)
def test_history_display_marks_start_of_decay(params, label, plot_history):
    model = SpeedMLPClassifier(random_state=0, **params).fit(X, y)
    learning_rates = model.history_["learning_rate"]
    markers = {
        line.get_label(): line.get_xdata()[0]
        for line in plot_history(model).axes_[0].lines
        if line.get_linestyle() == ":"
    }
    assert markers == ({label: np.sum(learning_rates == learning_rates[0]) + 0.5} if label else {})


@pytest.mark.parametrize("losses", [(0.21, 0.2), (3, 0.1), (1, 1e-7)])
def test_history_display_uses_decimal_tick_labels(losses, plot_history):
    model = SpeedMLPClassifier(max_iter=2).fit(X, y)
    display = HistoryDisplay(model.history_ | {"loss": np.array(losses)}).plot()
    display.figure_.draw_without_rendering()
    for ax in display.axes_:
        low, high = ax.get_ylim()
        labels = [label.get_text() for label in ax.get_yticklabels(which="both")]
        assert all(re.fullmatch(r"[\d,.]+", label) for label in labels)
        assert sum(low <= tick <= high for tick in ax.get_yticks()) >= 2
        assert all(tick.is_integer() for tick in ax.get_xticks())


def test_importance_display_puts_largest_importance_on_top():
    pytest.importorskip("matplotlib").use("agg")
    X, y = make_heteroscedastic_regression(500)
    model = fit_tabular(pd.DataFrame(X, columns=["$a_$", "b", "c"]), y)
    display = ImportanceDisplay.from_estimator(model, max_features=2)
    display.figure_.canvas.draw()
    assert display.ax_.get_yticklabels()[-1].get_text() == "$a_$"
    widths = [bar.get_width() for bar in display.ax_.patches]
    assert widths == sorted(model.feature_importances_)[1:]
    integer_named_model = fit_tabular(pd.DataFrame(X, columns=[2, 0, 1]), y)
    assert ImportanceDisplay.from_estimator(integer_named_model).feature_names == ["2", "0", "1"]


def test_history_display_shows_names_literally(plot_history):
    model, names = SpeedMLPClassifier(random_state=0).fit(X, y), ["_first", r"$\cost_$"]
    display = plot_history(model, name=names[0])
    plot_history(model, axes=iter(display.axes_), name=names[1]).figure_.canvas.draw()
    labels = {text.get_text() for text in display.axes_[0].get_legend().get_texts()}
    assert labels >= {*names, f"{names[1]}, validation"}
