"""The layer in front of a tabular model, which maps the user's columns to canonical columns."""
