"""Operations on string tensors of shape (n_samples,) for which ONNX has no single operator."""

from collections.abc import Callable

import numpy as np
from onnx import GraphProto, helper

from speedmlp._export.onnx.graph import GraphBuilder, make_int64_array, make_value_info
from speedmlp._types import Array

WHITESPACE = "\t\n\r\u00a0\u202f\u3000"  # the common kinds, other than the space
DECIMAL_NUMBER = r"[-+]?([0-9]{1,99}(\.[0-9]{0,99})?|\.[0-9]{1,99})([eE][-+]?[0-9]{1,2})?"


def make_string_array(*values: str) -> Array:
    return np.array(values, object)


def build_subgraph(graph: GraphBuilder, function: Callable[..., str], n_inputs: int) -> GraphProto:
    """Return the nodes that `function` adds as a graph from `n_inputs` strings to one."""
    inputs = [make_value_info(graph.generate_name("text"), object, None) for _ in range(n_inputs)]
    first = len(graph.nodes)
    result = graph.add_node("Identity", function(*(each.name for each in inputs)))
    outputs = [make_value_info(result, object, None)]
    body = helper.make_graph(graph.nodes[first:], graph.generate_name("body"), inputs, outputs)
    del graph.nodes[first:]
    return body


def add_strip_spaces(graph: GraphBuilder, column: str) -> str:
    # An extra element keeps StringSplit's result one column wide, even if all others are blank.
    padded = graph.add_node("Concat", column, make_string_array("a"), axis=0)
    stripped, _ = graph.add_multi_output_node(2, "StringSplit", padded, maxsplit=0)
    stripped = graph.add_node("Squeeze", stripped, make_int64_array(1))
    return graph.add_node("Slice", stripped, make_int64_array(0), make_int64_array(-1))


def add_replace_by_space(graph: GraphBuilder, column: str, delimiter: str) -> str:
    """Split each string at `delimiter`, and join the parts with spaces, of which some trail.

    The empty delimiter stands for a run of spaces.
    """
    parts, _ = graph.add_multi_output_node(2, "StringSplit", column, delimiter=delimiter)

    def add_append(joined: str, part: str) -> str:
        spaced = graph.add_node("StringConcat", joined, make_string_array(" "))
        return graph.add_node("StringConcat", spaced, part)

    blanks = graph.add_node("Expand", make_string_array(""), graph.add_node("Shape", column))
    body = build_subgraph(graph, add_append, 2)
    return graph.add_node(
        "Scan", blanks, graph.add_node("Transpose", parts), body=body, num_scan_inputs=1
    )


def add_normalize_whitespace(graph: GraphBuilder, column: str) -> str:
    """Apply the whitespace rule of `normalize_text`. A batch that follows it skips the loops."""

    def add_normalize() -> str:
        # An extra element gives every split at least one part.
        text = graph.add_node("Concat", column, make_string_array("a"), axis=0)
        for delimiter in (*WHITESPACE, ""):
            text = add_replace_by_space(graph, text, delimiter)
        text = graph.add_node("Slice", text, make_int64_array(0), make_int64_array(-1))
        return add_strip_spaces(graph, text)

    word = f"[^ {WHITESPACE}]+"
    is_normalized = graph.add_node("RegexFullMatch", column, pattern=f"({word}( {word})*)?")
    are_all = graph.add_node("ReduceMin", graph.add_cast(is_normalized, np.int32), keepdims=0)
    return graph.add_node(
        "If",
        graph.add_cast(are_all, bool),
        then_branch=build_subgraph(graph, lambda: column, 0),
        else_branch=build_subgraph(graph, add_normalize, 0),
    )


def add_parse_numbers(graph: GraphBuilder, column: str) -> str:
    """Convert plain decimal numbers to float64, and any other string to NaN."""
    is_number = graph.add_node("RegexFullMatch", column, pattern=DECIMAL_NUMBER)
    return graph.add_cast(
        graph.add_node("Where", is_number, column, make_string_array("NaN")), float
    )
