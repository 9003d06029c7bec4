"""Export to ONNX. These modules import the optional `onnx` package, so import them lazily."""
