"""From the raw columns of a table to the features that the embedding layer looks up.

A feature's value is a *fractional index* into its rows of the embedding table: k + s selects
(1 - s) times row k plus s times row k + 1. A number's index interpolates between knots, and a
category's is an integer. One column may give several features.
"""
