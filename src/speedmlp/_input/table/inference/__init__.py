"""Inference of a TableSchema from the training table. docs/columns.md states the rules."""
