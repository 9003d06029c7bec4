"""Validation and conversion of user input: arrays, data frames, targets and sample weights."""
