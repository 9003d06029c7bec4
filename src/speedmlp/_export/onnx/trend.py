"""A Trend in ONNX. `seconds` is the float64 time axis, of shape (n_samples,)."""

from collections.abc import Callable

import numpy as np

from speedmlp._export.onnx.graph import GraphBuilder, make_int64_array
from speedmlp._tabular.ensemble import Ensemble
from speedmlp._tabular.forecast.trend import SLOPE_WINDOWS, Trend


def add_is_unseen(graph: GraphBuilder, trend: Trend, seconds: str) -> str:
    """Return whether each time is outside all of the spans, with the shape (n_samples, 1)."""
    column = graph.add_node("Unsqueeze", seconds, make_int64_array(1))
    starts, ends = trend.spans.T
    is_outside = graph.add_node(
        "Or", graph.add_node("Less", column, starts), graph.add_node("Greater", column, ends)
    )
    return graph.add_node("ReduceMin", is_outside, make_int64_array(1))


def add_forecast(
    graph: GraphBuilder,
    trend: Trend,
    ensemble: Ensemble,
    seconds: str,
    indices: str,
    add_logits: Callable[[str], str],
) -> str:
    """Apply `Trend.predict_outputs` to the mean logits that `add_logits` computes."""
    slope, damping, start_shift, end_shift = np.array(
        [trend.slope, trend.damping, trend.start_shift, trend.end_shift], np.float32
    )
    logits = add_logits(indices)
    is_time = np.arange(len(ensemble.embedding.columns)) == trend.feature_index

    def add_slope(window: float) -> str:
        time_index = np.array([(1 - window) * trend.get_last_knot(ensemble)], np.float32)
        past_logits = add_logits(graph.add_node("Where", is_time, time_index, indices))
        change = graph.add_node("Sub", logits, past_logits)
        return graph.add_node("Add", graph.add_node("Div", change, np.array(window, "f4")), slope)

    slopes, zero = list(map(add_slope, SLOPE_WINDOWS)), np.zeros(1, np.float32)
    higher = graph.add_node("Min", graph.add_node("Max", *slopes), zero)
    drift = graph.add_node("Max", graph.add_node("Min", *slopes), higher)

    elapsed = graph.add_node("Sub", seconds, trend.spans[-1, 1:])
    horizons = graph.add_node("Div", elapsed, np.array(trend.duration))
    horizons = graph.add_node("Unsqueeze", horizons, make_int64_array(1))
    is_later = graph.add_node("Greater", horizons, np.zeros(1))
    is_earlier = graph.add_cast(graph.add_node("LessOrEqual", horizons, -np.ones(1)), np.float32)
    horizons = graph.add_cast(graph.add_clip(horizons, -np.ones(1), np.ones(1)), np.float32)
    later = graph.add_node("Mul", graph.add_node("Mul", horizons, damping), drift)
    later = graph.add_node("Add", later, end_shift)
    earlier = graph.add_node("Mul", is_earlier, start_shift)
    earlier = graph.add_node("Add", earlier, graph.add_node("Mul", horizons, slope))
    is_before_step = graph.add_node("Less", seconds, np.array(trend.step_time))
    is_before_step = graph.add_node("Unsqueeze", is_before_step, make_int64_array(1))
    stepped = graph.add_node("Sub", earlier, trend.step_size.astype(np.float32))
    earlier = graph.add_node("Where", is_before_step, stepped, earlier)
    return graph.add_node("Add", logits, graph.add_node("Where", is_later, later, earlier))
