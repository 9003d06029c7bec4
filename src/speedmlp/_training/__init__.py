"""The training engine: `loop.train` turns a TrainingConfig and a Dataset into a TrainingResult.

It knows neither estimator family. `_mlp` and `_tabular` supply the data, options and callbacks.
"""
