"""Each Derivation in ONNX. Its columns and its result are float64, of shape (n_samples,)."""

import numpy as np

from speedmlp._export.onnx.graph import GraphBuilder
from speedmlp._tabular.features.calendar import DAY, DAYS_PER_ERA, get_era_codes
from speedmlp._tabular.features.derivations import CalendarLookup, Derivation, Difference, Phase


def add_derivation(graph: GraphBuilder, derivation: Derivation | None, columns: list[str]) -> str:
    match derivation:
        case Phase(period):
            return add_remainder(graph, columns[0], period)
        case CalendarLookup(values):
            return graph.add_node("Gather", values, add_calendar_codes(graph, columns[0]))
        case Difference():
            return graph.add_node("Sub", *columns)
    return columns[0]


def add_remainder(graph: GraphBuilder, values: str, period: float) -> str:
    """Return `values` modulo `period`, which is NaN for an infinite value."""
    divisor = graph.add_constant(np.array(period, float))
    n_cycles = graph.add_node("Floor", graph.add_node("Div", values, divisor))
    return graph.add_node("Sub", values, graph.add_node("Mul", n_cycles, divisor))


def add_calendar_codes(graph: GraphBuilder, seconds: str) -> str:
    """Apply `compute_calendar_codes`, but with the equivalent index -1 for a missing date."""
    days = graph.add_node("Floor", graph.add_node("Div", seconds, np.array(DAY, float)))
    era_days = add_remainder(graph, days, DAYS_PER_ERA)
    is_missing = graph.add_node("IsNaN", era_days)
    era_days = graph.add_clip(era_days, np.zeros(1), np.full(1, DAYS_PER_ERA - 1.0))
    indices = graph.add_cast(
        graph.add_node("Where", is_missing, np.full(1, -1.0), era_days), np.int64
    )
    table = graph.add_shared_constant("era_codes", np.append(get_era_codes(), np.int16(-1)))
    return graph.add_cast(graph.add_node("Gather", table, indices), np.int64)
