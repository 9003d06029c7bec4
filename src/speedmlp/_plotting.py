"""Plots of training histories and feature importances. Matplotlib is imported on first use."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Self

import numpy as np

from speedmlp._checks import make_integer_check
from speedmlp._export.names import get_feature_names
from speedmlp._input.schema import FeatureSchema
from speedmlp._types import Array

PANEL_TITLES = {"loss": "Loss", "presented": "Samples presented", "seconds": "Seconds"}
PLAIN_TEXT = {"parse_math": False, "usetex": False}  # or "$" in a user's text starts a formula


class HistoryDisplay:
    """Plots of the loss, samples presented and time per epoch. They require the `plot` extra.

    Parameters
    ----------
    history : dict
        An estimator's `history_`.
    name : str or None, default=None
        The label in the legend.

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : array of three matplotlib Axes
    """

    def __init__(self, history: dict[str, Array], *, name: str | None = None) -> None:
        self.history, self.name = history, name

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, axes: Any = None, name: str | None = None, **line: Any
    ) -> Self:
        """Plot a fitted estimator's `history_`. Reuse a display's `axes_` to compare fits."""
        return cls(estimator.history_, name=name).plot(axes, **line)

    def plot(self, axes: Any = None, **line: Any) -> Self:
        """Draw on three `axes`, or on a new figure. `line` is passed to Matplotlib's `plot`."""
        from matplotlib import pyplot, ticker

        if axes is None:
            _, axes = pyplot.subplots(1, 3, figsize=(11, 3.2), layout="constrained")
        axes = np.fromiter(axes, object)
        epochs = np.arange(1, len(self.history["loss"]) + 1)
        for ax, (key, title) in zip(axes, PANEL_TITLES.items(), strict=True):
            (curve,) = ax.plot(
                epochs, self.history[key], **{"label": self.name or "training"} | line
            )
            ax.set(xlabel="Epoch", title=title, yscale="log")
            ax.xaxis.set_major_locator(
                ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True)
            )
        validation_losses = self.history["validation_loss"]
        if (is_measured := ~np.isnan(validation_losses)).any():
            label = f"{self.name}, validation" if self.name else "validation"
            axes[0].plot(
                epochs[is_measured],
                validation_losses[is_measured],
                "--",
                c=curve.get_color(),
                label=label,
            )
        if start := find_decay_start(self.history["learning_rate"]):
            label = "decay begins"
            if is_measured[:start].any() and not is_measured[start:].any():
                label += ",\nvalidation ends"
            for ax in axes:
                ax.axvline(start + 0.5, ls=":", c=curve.get_color(), label=label)
        for ax in axes:
            set_decimal_ticks(ax)
        draw_legend(axes[0])
        self.axes_, self.figure_ = axes, axes[0].figure
        return self


class ImportanceDisplay:
    """A bar chart of the most important features. It requires the `plot` extra.

    Parameters
    ----------
    importances : array of shape (n_features,)
        An estimator's `feature_importances_`.
    feature_names : sequence of str
        The name of each feature.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : matplotlib Axes
    """

    def __init__(self, importances: Array, feature_names: Sequence[str]) -> None:
        self.importances, self.feature_names = importances, feature_names

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, ax: Any = None, max_features: int = 20, **bar: Any
    ) -> Self:
        """Plot a fitted estimator's `feature_importances_`."""
        importances = estimator.feature_importances_
        # Another library's estimator has no `_schema`.
        fallback = FeatureSchema(len(importances), getattr(estimator, "feature_names_in_", None))
        names = get_feature_names(getattr(estimator, "_schema", fallback))
        return cls(importances, names).plot(ax, max_features=max_features, **bar)

    def plot(self, ax: Any = None, *, max_features: int = 20, **bar: Any) -> Self:
        """Draw on `ax`, or on a new figure. `bar` is passed to Matplotlib's `barh`."""
        from matplotlib import pyplot

        make_integer_check(1)(max_features, "max_features")
        top_indices = np.argsort(-self.importances, kind="stable")[:max_features][::-1]
        if ax is None:
            _, ax = pyplot.subplots(figsize=(6.4, 1 + len(top_indices) / 4), layout="constrained")
        ax.barh(range(len(top_indices)), self.importances[top_indices], **bar)
        ax.set_yticks(
            range(len(top_indices)), [self.feature_names[j] for j in top_indices], **PLAIN_TEXT
        )
        ax.set(xlabel="Fraction of importance", ylim=(-0.7, len(top_indices) - 0.3))
        self.ax_, self.figure_ = ax, ax.figure
        return self


def draw_legend(ax: Any) -> None:
    """Draw a legend that shows each label literally, even one that starts with an underscore."""
    lines = [line for line in ax.lines if not line.get_label().startswith(("_child", "_nolegend_"))]
    handles = list(dict.fromkeys(lines + ax.get_legend_handles_labels()[0]))
    legend = ax.legend(handles, [handle.get_label() for handle in handles], fontsize="small")
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT)


def find_decay_start(learning_rates: Array) -> int:
    """Return the number of epochs before a constant learning rate's final decay, or 0 if none."""
    changes = np.diff(learning_rates)
    constant_steps = np.flatnonzero(changes == 0)
    start = int(constant_steps[-1]) + 2 if len(constant_steps) else len(learning_rates)
    return start if len(learning_rates) - start > 1 and (changes[start:] < 0).all() else 0


def set_decimal_ticks(ax: Any) -> None:
    """Label a logarithmic y-axis with decimal numbers, even if it spans less than a decade."""
    from matplotlib import ticker

    low, high = ax.get_ylim()
    log_locator = ticker.LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,))
    ax.yaxis.set_major_locator(log_locator if high > 10 * low else ticker.AutoLocator())
    ax.yaxis.set_major_formatter(lambda value, _: f"{Decimal(f'{value:.6g}'):,f}")
    ax.yaxis.set_minor_locator(ticker.NullLocator())
