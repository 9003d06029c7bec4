"""Export of fitted estimators to C, ONNX and scikit-learn."""
