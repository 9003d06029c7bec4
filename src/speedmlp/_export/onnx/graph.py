"""A builder of ONNX graphs. As in ONNX, a tensor is referred to by its name."""

import json
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from speedmlp._types import Array

ML_DOMAIN, ML_OPSET = "ai.onnx.ml", 4

type Operand = str | Array  # a tensor's name, or an array to add as a constant


def get_element_type(dtype: Any) -> int:
    """Return ONNX's code for a NumPy dtype. `object` maps to the string type."""
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def make_value_info(name: str, dtype: Any, shape: list[int | str] | None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, get_element_type(dtype), shape)


def make_int64_array(*values: int) -> Array:
    return np.array(values, np.int64)


class GraphBuilder:
    """An ONNX graph under construction. Methods that add a node return its output's name.

    A duplicate name gets trailing underscores, so add the inputs first to preserve their names.
    """

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.names = {""}  # ONNX reserves the empty name for an omitted input
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.shared_constants: dict[Hashable, str] = {}
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []

    def make_unique_name(self, name: str) -> str:
        """Reserve and return `name`, with underscores appended until it is unique."""
        while name in self.names:
            name += "_"
        self.names.add(name)
        return name

    def generate_name(self, prefix: str) -> str:
        return self.make_unique_name(f"{prefix}_{len(self.names)}")

    def add_input(self, name: str, dtype: Any, *trailing_shape: int) -> str:
        """Declare an input of shape (n_samples, *trailing_shape), and return its unique name."""
        self.inputs.append(
            make_value_info(self.make_unique_name(name), dtype, ["n", *trailing_shape])
        )
        return self.inputs[-1].name

    def add_output(self, value: str, name: str, dtype: Any, *trailing_shape: int) -> None:
        """Expose the tensor `value` as an output of shape (n_samples, *trailing_shape)."""
        self.outputs.append(
            make_value_info(self.make_unique_name(name), dtype, ["n", *trailing_shape])
        )
        self.nodes.append(helper.make_node("Identity", [value], [self.outputs[-1].name]))

    def add_constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, self.generate_name("constant")))
        return self.constants[-1].name

    def add_shared_constant(self, key: Hashable, array: Array) -> str:
        """Add a large constant only once, however often it is requested under `key`."""
        if key not in self.shared_constants:
            self.shared_constants[key] = self.add_constant(array)
        return self.shared_constants[key]

    def add_node(self, operator: str, *inputs: Operand, **attributes: Any) -> str:
        return self.add_multi_output_node(1, operator, *inputs, **attributes)[0]

    def add_multi_output_node(
        self, n_outputs: int, operator: str, *inputs: Operand, **attributes: Any
    ) -> list[str]:
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        results = [self.generate_name(operator) for _ in range(n_outputs)]
        self.nodes.append(helper.make_node(operator, names, results, **attributes))
        return results

    def add_cast(self, value: str, dtype: Any) -> str:
        return self.add_node("Cast", value, to=get_element_type(dtype))

    def add_clip(self, value: str, low: Array, high: Array) -> str:
        """Clip to array bounds, which the Clip operator lacks. NaN handling is runtime-defined."""
        return self.add_node("Min", self.add_node("Max", value, low), high)

    def add_stack(self, vectors: Iterable[str]) -> str:
        """Stack vectors of equal length as the rows of a matrix."""
        vectors = list(vectors)
        return self.add_node(
            "Reshape", self.add_node("Concat", *vectors, axis=0), make_int64_array(len(vectors), -1)
        )

    def add_mapping(self, value: str, keys: Array, values: Array, default: Any) -> str:
        """Map each element from `keys` to `values`, or to `default`. `keys` must not be empty."""
        arrays = {"keys": keys, "values": values, "default": np.array([default], values.dtype)}
        tensors = {f"{role}_tensor": numpy_helper.from_array(a) for role, a in arrays.items()}
        return self.add_node("LabelEncoder", value, domain=ML_DOMAIN, **tensors)

    def add_row_scan(
        self, function: Callable[..., str], dtype: Any, *matrices: tuple[str, Any]
    ) -> str:
        """Apply `function` to each row of `matrices`, and stack its results of type `dtype`.

        Each matrix is a (name, dtype) pair. `function` is called once, with the name of one row
        of each, and the nodes that it adds become the body of a Scan.
        """
        rows = [
            make_value_info(self.generate_name("row"), row_type, None) for _, row_type in matrices
        ]
        first = len(self.nodes)
        result = make_value_info(function(*(row.name for row in rows)), dtype, None)
        body = helper.make_graph(self.nodes[first:], self.generate_name("body"), rows, [result])
        del self.nodes[first:]
        return self.add_node(
            "Scan", *(name for name, _ in matrices), body=body, num_scan_inputs=len(rows)
        )

    def build_model(self, name: str, metadata: dict[str, list[str]]) -> ModelProto:
        """Return the finished model, with each `metadata` value stored as JSON."""
        opsets = [helper.make_opsetid("", self.opset)]
        if any(node.domain == ML_DOMAIN for node in self.nodes):
            opsets.append(helper.make_opsetid(ML_DOMAIN, ML_OPSET))
        model = helper.make_model_gen_version(
            helper.make_graph(self.nodes, name, self.inputs, self.outputs, self.constants),
            opset_imports=opsets,
            producer_name="speedmlp",
        )
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        return model
